"""Files as people save them, and files as glie saves them."""

import gzip
import os
import pickle
import resource
import signal
from pathlib import Path

import glie
import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as parquet
import pytest
from conftest import SAMPLES, answer, command, refusal, write

MODEL, LOG, MAP, STUDY = ((SAMPLES / name).read_text() for name in ("model.csv", "log.csv", "world.map", "study.toml"))
POLICY = "state,action,probability\nnew,call,0.25\nnew,wait,0.75\ncafé,offer,1\n"


def cells(change):
    return lambda text: "".join(
        ",".join(change(line.split(","), row)) + "\n" for row, line in enumerate(text.splitlines())
    )


TEXT_FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "no last line end": str.rstrip,
    "typographic minus": lambda text: text.replace(",-", ",−").replace(" -", " −"),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n"),
}
TABLE_FORMS = {
    **TEXT_FORMS,
    "decomposed accents": lambda text: text.replace("é", "e\u0301"),
    "CR": lambda text: text.replace("\n", "\r"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "quotes": cells(lambda row, _: [f'"{cell}"' for cell in row]),
    "quoted decimal commas": cells(lambda row, _: [f'"{cell.replace(".", ",")}"' for cell in row]),
    "stray spaces": cells(lambda row, _: [f" {cell}\u00a0 " for cell in row]),
    "spaces before quotes": cells(lambda row, _: [f' "{cell}"' for cell in row]),
    "empty rows": lambda text: text.replace("\n", "\n,,,\n"),
    "title": lambda text: "The state, the action and so on\nMarch, 2027\n\n" + text,
    "unnamed index": cells(lambda row, at: [str(at - 1) if at else "", *row]),
    "extra and reordered columns": cells(lambda row, at: [*row[::-1], '"a, ""b""\nc"' if at else "note"]),
    "other spellings": lambda text: (
        text.replace("next_state", "Next State")
        .replace("reward", "R")
        .replace("true", "YES")
        .replace("false", "0")
        .replace("action", "ACTION")
    ),
    "joined files": lambda text: text + text.splitlines()[0],
}


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_a_table_reads_the_same_however_it_was_saved(form):
    saved = TABLE_FORMS[form]
    assert (
        glie.Model.from_table(write("model.csv", saved(MODEL)))
        .table.to_pandas()
        .equals(glie.Model.from_table(SAMPLES / "model.csv").table.to_pandas())
    )
    assert glie.fit(write("log.csv", saved(LOG)), 0.9).to_dict() == glie.fit(SAMPLES / "log.csv", 0.9).to_dict()
    policy = glie.Policy.load(write("policy.csv", saved(POLICY)))
    assert policy == {"new": "wait", "café": "offer"} and policy.probabilities("new") == {"call": 0.25, "wait": 0.75}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_maps_and_studies_read_the_same_however_they_were_saved(form):
    assert glie.solve(write("world.txt", TEXT_FORMS[form](MAP)), 1).start_value == pytest.approx(0.705308, abs=1e-6)
    assert len(glie.compare(write("study.toml", TEXT_FORMS[form](STUDY))).trials) == 12


def test_a_workbook_reads_like_its_csv():
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("log")
    for row in [["Sales log"], [], *pd.read_csv(SAMPLES / "log.csv").T.reset_index().T.to_numpy().tolist()]:
        sheet.append(row)
    book.save("log.xlsx")
    assert glie.fit("log.xlsx", 0.9).to_dict() == glie.fit(SAMPLES / "log.csv", 0.9).to_dict()
    book.copy_worksheet(sheet)
    book.save("log.xlsx")
    assert "--sheet" in refusal("fit", "log.xlsx", "--discount", 0.9)
    assert answer("fit", "log.xlsx", "--discount", 0.9, "--sheet", "log")["rows"] == 9


def test_labels_and_probabilities_as_typed():
    model = glie.Model.from_table(
        write("model.csv", "s,a,s',p,cost\n3,é,3.0,1/3,1\n3.0,é,1000000000000,66.7%,1\n−2,北,NA,1,5\n")
    )
    assert model.states == [-2, 3, 10**12] and model.actions == ["é", "北"]
    assert glie.solve(model, 1).values == pytest.approx([5, 1.5, 0], abs=1e-3)
    spanning = glie.Model.from_table(
        write("model.csv", "x,y,do,next_x,next_y,pay\n0,a,go,1,a,2\n1,a,go,,,3\n"),
        columns={"state": ["x", "y"], "action": "do", "reward": "pay"},
    )
    assert glie.solve(spanning, 1).table.to_pandas().set_index("state")["value"].to_dict() == {(0, "a"): 5, (1, "a"): 3}


def test_a_large_table_keeps_its_line_numbers_and_its_order():
    rows = [
        f'"s\n{state}",go,"s\n{state + 1}",{state % 7}' if state > 90_000 else f"{state},go,{state + 1},1"
        for state in range(200_000)
    ]
    text = "state,action,next_state,reward\n" + "\n".join(rows) + "\n"
    models = [glie.Model.from_table(write("model.csv", text), threads=threads) for threads in (1, 2)]
    assert models[0].states == models[1].states and len(models[0].states) == 200_002
    with pytest.raises(ValueError, match=f"line {text.count(chr(10)) + 1}: state '5', action 'stay'"):
        glie.Model.from_table(write("model.csv", text + "5,stay,5,nan\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            MODEL.replace("0.6", "0.5"),
            "model.csv: line 4: state 'worn', action 'run': the probabilities of its 2 outcomes sum to 0.9",
        ),
        (MODEL.replace("0.1", "-0.1"), "line 3: state 'good', action 'run': the probability is -0.1"),
        (MODEL.replace("-5.25", "inf"), "line 6: state 'worn', action 'repair': the reward is inf"),
        (MODEL.replace("-5.25", "lots"), "line 6, column 'reward': 'lots' is not a number"),
        (MODEL.replace("-5.25", ""), "line 6, column 'reward': the reward is empty"),
        (MODEL.replace("run,broken", "run,Broken"), "line 5: the next state 'Broken' has no rows, but 'broken' has"),
        (MODEL.replace("10.5", "10,5"), "line 2: the row has 6 cells"),
        (MODEL.replace("repair", '"repair'), "line 6: a quote is opened and never closed"),
        (MODEL.replace("repair", ""), "has no action"),
        (MODEL.replace("reward", "profit"), "no reward or cost column"),
        (MODEL.replace("good", "très").encode("latin-1"), "CSV UTF-8"),
        (MODEL.encode("utf-16-le"), "CSV UTF-8"),
        ('s,a,sp,r\nx,y,x,"1,234"\n', "--decimal"),
        (LOG, "use glie fit"),
        ("s,a,sp,r\nx,y,x,1\nx,y,z,1\n", "use glie fit"),
        (gzip.compress(MODEL.encode())[:-12], "cannot be read"),
        (MODEL.splitlines()[0], "no rows"),
        ("", "empty"),
    ],
    ids=range(18),
)
def test_a_bad_model_is_refused_with_its_place(content, message):
    assert message in refusal("solve", write("model.csv", content), "--discount", 0.9)


def test_a_model_given_to_fit_is_pointed_to_solve():
    assert "use glie solve" in refusal("fit", SAMPLES / "model.csv", "--discount", 0.9)


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "long-line.csv.gz", "--discount", 1], "past the limit of 4194304 bytes"),
        (["solve", "long-label.csv", "--discount", 1], "past the limit of 10000"),
        (["solve", "forest:states=1e12"], "from 2 to 200000000"),
        (["solve", "forest:states=1e8"], "GB of memory"),
        (["solve", "car-rental:cars=200"], "past the limit of 2,000,000,000"),
        (["solve", "taxi", "--horizon", "1e12"], "past the limit of 10,000,000"),
        (["compare", "taxi", "--agent", "auto", "--seeds", "1e9"], "past the limit of 1,000,000"),
        (["learn", "sliding-puzzle"], "too many to list"),
        (["solve", "bomb.xlsx", "--discount", 1], "unpacks to more than the limit"),
    ],
)
def test_input_past_a_limit_is_refused_quickly(arguments, message):
    write("long-line.csv.gz", gzip.compress(MODEL.encode()) + gzip.compress(b"x" * 10**7) * 1000)
    write("long-label.csv", MODEL.replace("good", "x" * 10_001))
    openpyxl.Workbook().save("bomb.xlsx")
    archive = bytearray(Path("bomb.xlsx").read_bytes())
    size = archive.index(b"PK\x01\x02") + 24
    archive[size : size + 4] = (3 * 10**9).to_bytes(4, "little")
    write("bomb.xlsx", bytes(archive))
    assert message in refusal(*arguments, preexec_fn=capped)


def test_parquet_keeps_the_types_of_labels():
    choices = {1: "1", "1": 1, (1, ("a", 2.5)): (0, 1), None: True, 2.5: None, " ": "=", False: -0.5}
    glie.Policy(choices).save("policy.parquet")
    assert repr(dict(glie.Policy.load("policy.parquet"))) == repr(choices)
    with pytest.raises(ValueError, match="CSV cannot hold"):
        glie.Policy(choices).save("policy.csv")
    assert os.listdir() == ["policy.parquet"]


@pytest.mark.parametrize("name", ["policy.csv", "policy.parquet"])
def test_staged_and_random_policies_save_and_load(name):
    best = glie.solve("grid-4x3", horizon=12)
    best.policy.save(name)
    loaded = glie.Policy.load(name)
    assert loaded.horizon == 12 and all(loaded.at(left) == best.policy.at(left) for left in range(1, 13))
    assert glie.evaluate("grid-4x3", loaded, horizon=12).values == pytest.approx(best.values)
    glie.Policy({"a": {"x": 0.3, "y": 0.7}}).save(name)
    assert glie.Policy.load(name).probabilities("a") == {"y": 0.7, "x": 0.3}


def test_a_formula_stays_text_and_reads_back():
    choices = {"=1+1": "@x", "+a": "-b", "'=": "'", 'a,"b"': "-1.5"}
    glie.Policy(choices).save("policy.csv")
    assert pd.read_csv("policy.csv")["state"].tolist() == ["'=1+1", "'+a", "''=", 'a,"b"']
    assert glie.Policy.load("policy.csv") == choices


def test_a_full_disk_or_a_kill_leaves_the_old_file_whole():
    def small_disk(handling):
        signal.signal(signal.SIGXFSZ, handling)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    write("log.csv", "old")
    assert "log.csv: cannot be written" in refusal(
        "simulate", "taxi", "-o", "log.csv", preexec_fn=lambda: small_disk(signal.SIG_IGN)
    )
    assert os.listdir() == ["log.csv"]
    command(
        "simulate",
        "taxi",
        "--steps",
        "1e9",
        "-o",
        "log.csv",
        status=-signal.SIGKILL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (1, 1)),
    )
    assert Path("log.csv").read_text() == "old"


def test_outputs_are_checked_before_the_work_and_never_replace_an_input():
    assert "cannot be written" in refusal("learn", "taxi", "--steps", "1e12", "-o", "missing/policy.csv")
    assert ".parquet" in refusal("learn", "cart-pole", "--steps", "1e12", "-o", "policy.csv")
    assert "two outputs" in refusal("solve", "taxi", "-o", "a.csv", "--q", "./a.csv")
    os.symlink(write("model.csv", MODEL), "link.csv")
    for flag in ("-o", "--report", "--model"):
        assert "one of the inputs" in refusal("solve", "model.csv", "--discount", 0.9, flag, "link.csv")
    assert "not a saved agent" in refusal("learn", "taxi", "--checkpoint", "model.csv")
    assert Path("model.csv").read_text() == MODEL


def test_every_format_version_still_opens():
    staged = glie.solve("grid-4x3", horizon=12).policy
    for name in ("policy-1.csv", "policy-1.parquet"):
        assert all(glie.Policy.load(SAMPLES / name).at(left) == staged.at(left) for left in range(1, 13))
    for name in ("tiles-1.parquet", "bins-1.parquet"):
        assert glie.rollouts("cart-pole", SAMPLES / name, episodes=20).episode_return > 50
    assert glie.fit(SAMPLES / "counts-1.glie", 0.9).to_dict() == glie.fit(SAMPLES / "log.csv", 0.9).to_dict()
    resumed = glie.learn("river-swim", steps=400, resume=SAMPLES / "agent-1.glie")
    saved = glie.learn("river-swim", steps=1, resume=SAMPLES / "agent-1.glie")
    assert 1 < saved.visits.sum() == saved.steps < 400 == resumed.visits.sum()
    assert (resumed.visits >= saved.visits).all() and resumed.share_of_optimal == 1
    assert glie.Agent.load(SAMPLES / "own-loop-1.glie").policy == {"morning": "coffee"}
    os.mkdir("study")
    kept = (SAMPLES / "trials-1.glie").read_bytes()
    write("study/trials.glie", kept)
    assert len(glie.compare("river-swim", agents=["auto"], steps=3, seeds=2, output="study").trials) == 2
    assert Path("study/trials.glie").read_bytes().startswith(kept)


def test_format_2_opens():
    policy = glie.Policy.load(SAMPLES / "policy-2.parquet")
    assert policy == glie.solve("grid-4x3").policy and policy({"column": 0, "row": 0}) == "right"
    with pytest.raises(ValueError, match="no state"):
        policy((9, 9))
    assert glie.fit(SAMPLES / "counts-2.glie", 0.9).to_dict() == glie.fit(SAMPLES / "log.csv", 0.9).to_dict()
    assert glie.learn("cart-pole", steps=100, resume=SAMPLES / "agent-2.glie").steps == 100
    os.mkdir("study")
    kept = (SAMPLES / "trials-2.glie").read_bytes()
    write("study/trials.glie", kept)
    assert len(glie.compare("river-swim", agents=["auto"], steps=3, seeds=2, output="study").trials) == 2
    assert Path("study/trials.glie").read_bytes().startswith(kept)


@pytest.mark.parametrize("version", [1, 2])
def test_pickles_of_every_format_version_open_whole(version):
    kept = pickle.loads(gzip.decompress((SAMPLES / f"pickles-{version}.pickle.gz").read_bytes()))
    for solution in (kept["solution"], glie.solve(kept["model"], 0.9)):
        assert solution.values == pytest.approx([1.9 / 0.55, 2]) and solution.start_error_bound <= 1e-6
    assert kept["policy"]("a") == "bet" and kept["solution"].ties == {"a": ["bet"], "b": ["stop"]}
    resumed = glie.learn(kept["model"], steps=400, resume=kept["run"])
    then = {"agent": "q-learning", "alpha": "harmonic:30", "epsilon": "harmonic:600"}
    assert np.array_equal(resumed.q, glie.learn(kept["model"], 0.9, steps=400, seed=3, **then).q)
    assert glie.fit(kept["counts"], 0.9).logged_value == pytest.approx(kept["fit"].baseline_value)
    assert glie.fit(kept["counts"], 0.9).policy == kept["fit"].policy and "is worth 3.2" in str(kept["fit"])
    assert kept["agent"].act("morning") == "coffee" and kept["study"].best == "auto" and len(kept["table"]) == 2


def test_damaged_and_newer_files_are_refused_by_name():
    saved = (SAMPLES / "agent-1.glie").read_bytes()
    for content, message in [
        (saved[:-1], "damaged"),
        (saved[:99] + b"?" + saved[100:], "damaged"),
        (saved[:4] + b"\x63" + saved[5:], "newer glie"),
    ]:
        with pytest.raises(ValueError, match=f"agent.glie: .*{message}"):
            glie.learn("river-swim", resume=write("agent.glie", content))
    with pytest.raises(ValueError, match="another problem"):
        glie.learn("forest", resume=SAMPLES / "agent-1.glie")
    table, about = (
        parquet.read_table(SAMPLES / "policy-1.parquet"),
        parquet.read_metadata(SAMPLES / "policy-1.parquet").metadata[b"glie"],
    )
    for changed, text, message in [
        (table[1:], about, "damaged"),
        (table, about.replace(b'"format":1', b'"format":99'), "newer glie"),
    ]:
        parquet.write_table(changed.replace_schema_metadata({"glie": text}), "policy.parquet")
        with pytest.raises(ValueError, match=f"policy.parquet: .*{message}"):
            glie.Policy.load("policy.parquet")
