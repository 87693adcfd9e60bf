//! What the user types.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use glie::compare::StudySettings;
use glie::learn::RolloutSettings;
use glie::simulate::SimulateSettings;
use glie::{FitSettings, LearnSettings, SolveSettings};
use glie_io::{Decimal, PrismSettings, TableSettings};
use indexmap::IndexMap;

const EXIT_STATUS: &str = "Exit status: 0 done, 2 bad input or usage, 3 stopped short, 130 interrupted.";

/// Finds the best policy for a Markov decision process, and says truthfully how good it is.
#[derive(Parser)]
#[command(name = "glie", bin_name = "glie", version, after_help = EXIT_STATUS, max_term_width = 110)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object in place of the summary
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    /// Use at most this many threads; results do not depend on it
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find the best policy of a model, with a bound on its error
    #[command(after_help = "Example: glie solve grid-4x3 -o policy.csv")]
    Solve(Solve),
    /// Learn a policy from experience, with the problem as a simulator
    #[command(after_help = "Example: glie learn frozen-lake-8x8 --agent q-learning --steps 1M")]
    Learn(Box<Learn>),
    /// Find a policy for a log, with an honest interval for what it is worth
    #[command(after_help = "Example: glie fit log.csv --discount 0.99 -o policy.csv")]
    Fit(Fit),
    /// Work out what a saved policy is worth
    #[command(after_help = "Example: glie evaluate grid-4x3 --policy policy.csv")]
    Evaluate(Evaluate),
    /// Write a log by following a policy
    #[command(after_help = "Example: glie simulate taxi --steps 100k -o log.csv")]
    Simulate(Simulate),
    /// Compare agents and settings over many seeds
    #[command(after_help = "Example: glie compare taxi --agent auto --agent sarsa:alpha=0.1,0.5 --seeds 10")]
    Compare(Box<Compare>),
    /// List the built-in problems
    Problems,
    /// Print a script that completes glie's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The command, in which `compare` takes every setting of `learn`, but `--agent` many times.
pub(crate) fn command() -> clap::Command {
    let agents = Arg::new("agents").long("agent").value_name("A").action(ArgAction::Append).display_order(0).help(
        "An agent, with any settings of its own: sarsa, or sarsa:alpha=0.1,epsilon=0.2. Several values make a grid: \
         sarsa:alpha=0.1,0.5. Repeat it for each agent",
    );
    let hidden = |agent: Arg| agent.long("shared-agent").hide(true);
    Cli::command()
        .mut_subcommands(|command| command.allow_negative_numbers(true))
        .mut_subcommand("compare", |compare| compare.mut_arg("agent", hidden).mut_arg("agents", |_| agents))
}

pub(crate) fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let matches = command().try_get_matches_from(arguments)?;
    let mut cli = Cli::from_arg_matches(&matches)?;
    let typed = matches.subcommand().into_iter().flat_map(|(_, own)| {
        own.ids().filter(|id| own.value_source(id.as_str()) == Some(ValueSource::CommandLine)).map(ToString::to_string)
    });
    match &mut cli.command {
        Command::Compare(compare) => compare.typed = typed.collect(),
        Command::Learn(learn) => learn.typed = typed.collect(),
        Command::Evaluate(evaluate) => evaluate.typed = typed.collect(),
        _ => {}
    }
    Ok(cli)
}

#[derive(Args)]
pub(crate) struct ProblemArgument {
    /// A model table, a grid map, a PRISM file, - for standard input, or a built-in name such as frozen-lake-8x8 or forest:states=100
    pub problem: PathBuf,
    #[command(flatten)]
    pub table: TableFlags,
    #[command(flatten)]
    pub prism: PrismFlags,
}

#[derive(Args)]
pub(crate) struct PrismFlags {
    /// A formula such as 'Pmax=? [ F "done" ]', or the name or number of one in --properties
    #[arg(long, value_name = "P", help_heading = "PRISM files")]
    property: Option<String>,
    /// A file of properties
    #[arg(long, value_name = "FILE", help_heading = "PRISM files")]
    properties: Option<PathBuf>,
    /// The values of open constants, such as N=3,p=0.5
    #[arg(long = "const", alias = "constants", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = name_and_value, help_heading = "PRISM files")]
    constants: Vec<(String, String)>,
    /// Without a property, the reward structure to maximise [default: the first]
    #[arg(long, value_name = "NAME", help_heading = "PRISM files")]
    reward: Option<String>,
    /// Without a property, the reward structure to minimise
    #[arg(long, value_name = "NAME", help_heading = "PRISM files")]
    cost: Option<String>,
}

fn name_and_value(typed: &str) -> Result<(String, String), String> {
    let (name, value) = typed.split_once('=').ok_or("write NAME=VALUE, such as N=3")?;
    Ok((name.trim().into(), value.into()))
}

impl PrismFlags {
    pub fn settings(&self) -> glie::Result<PrismSettings> {
        let mut constants = IndexMap::new();
        if let Some((twice, _)) =
            self.constants.iter().find(|(name, value)| constants.insert(name.clone(), value.clone()).is_some())
        {
            glie::invalid!("--const gives {twice} twice");
        }
        let [property, reward, cost] = [&self.property, &self.reward, &self.cost].map(Clone::clone);
        Ok(PrismSettings { property, properties: self.properties.clone(), constants, reward, cost })
    }
}

#[derive(Args)]
pub(crate) struct TableFlags {
    /// Say which columns play a role, such as state=x+y,reward=profit. ignore=NAME dismisses one
    #[arg(long, value_name = "ROLE=NAME", value_delimiter = ',', value_parser = role_and_names, help_heading = "Reading tables")]
    columns: Vec<(String, Vec<String>)>,
    /// The decimal mark, where the numbers leave it in doubt
    #[arg(long, value_name = "MARK", help_heading = "Reading tables")]
    #[arg(value_parser = PossibleValuesParser::new(["point", "comma"]).map(|mark| if mark == "point" { Decimal::Point } else { Decimal::Comma }))]
    decimal: Option<Decimal>,
    /// The sheet of a workbook, where several could be meant
    #[arg(long, value_name = "NAME", help_heading = "Reading tables")]
    sheet: Option<String>,
}

fn role_and_names(typed: &str) -> Result<(String, Vec<String>), String> {
    let (role, names) = typed.split_once('=').ok_or("write ROLE=NAME, such as state=position")?;
    Ok((role.into(), names.split_terminator('+').map(String::from).collect()))
}

impl TableFlags {
    pub fn settings(&self) -> TableSettings {
        let mut columns = IndexMap::<String, Vec<String>>::new();
        self.columns
            .iter()
            .for_each(|(role, names)| columns.entry(role.clone()).or_default().extend(names.iter().cloned()));
        TableSettings { columns, decimal: self.decimal.unwrap_or_default(), sheet: self.sheet.clone() }
    }
}

#[derive(Args)]
pub(crate) struct Pictures {
    /// Write a report that works offline
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,
    /// Save each figure of the report in this folder, as SVG and PNG
    #[arg(long, value_name = "FOLDER", help_heading = "Output")]
    pub figures: Option<PathBuf>,
}

/// What `solve` and `evaluate` share.
#[derive(Args)]
pub(crate) struct Solving {
    #[command(flatten)]
    pub problem: ProblemArgument,
    #[command(flatten)]
    pub settings: SolveSettings,
    /// Give the value from this state
    #[arg(long, value_name = "STATE", allow_hyphen_values = true)]
    pub start: Option<String>,
    /// A table of state and value: what each state is worth at the horizon
    #[arg(long, value_name = "FILE")]
    pub final_values: Option<PathBuf>,
    /// Save the policy, as .csv or .parquet
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Save the value of every state
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub values: Option<PathBuf>,
    /// Save Q for every state and action, and which actions tie for best
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub q: Option<PathBuf>,
    /// Save the bound at each iteration
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub trace: Option<PathBuf>,
    /// Save how often each state is visited, and the chance of ending there
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub outlook: Option<PathBuf>,
    /// Save the problem as a model table
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub pictures: Pictures,
}

#[derive(Args)]
pub(crate) struct Solve {
    #[command(flatten)]
    pub solving: Solving,
    /// For a problem too large to list: stop short after meeting this many states [default: 2M]
    #[arg(long, value_name = "N", value_parser = glie::text::parse_count)]
    pub max_states: Option<u64>,
}

#[derive(Args)]
pub(crate) struct Evaluate {
    /// A table of state and action, with probability or steps_left if it needs them
    #[arg(long, value_name = "FILE")]
    pub policy: PathBuf,
    #[command(flatten)]
    pub solving: Solving,
    #[command(flatten)]
    pub rollouts: RolloutSettings,
    /// The settings that were typed.
    #[arg(skip)]
    pub typed: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Learn {
    /// The settings that were typed, which must agree with a checkpoint even where they equal the default.
    #[arg(skip)]
    pub typed: Vec<String>,
    #[command(flatten)]
    pub problem: ProblemArgument,
    #[command(flatten)]
    pub settings: LearnSettings,
    /// Save the policy, as .csv or .parquet
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Go on from this saved run if it exists, and save the run to it, also on Ctrl-C. The budget counts earlier steps
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub checkpoint: Option<PathBuf>,
    /// Save Q and the visits for every state and action
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub q: Option<PathBuf>,
    /// Save the learning curve
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub curve: Option<PathBuf>,
    /// Save the model that the agent estimated
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub pictures: Pictures,
}

#[derive(Args)]
pub(crate) struct Fit {
    /// Tables of state, action, reward and next_state, each holding whole episodes
    #[arg(value_name = "LOG", required_unless_present = "counts")]
    pub logs: Vec<PathBuf>,
    #[command(flatten)]
    pub settings: FitSettings,
    /// Evaluate this policy in place of finding one
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Measure the improvement against what was 'logged', the 'usual' action of each state, or the policy in a file
    #[arg(long, value_name = "B", default_value = "logged")]
    pub baseline: PathBuf,
    #[command(flatten)]
    pub table: TableFlags,
    /// Save the policy, as .parquet, or as .csv with what the log says about each state
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Add the logs to the counts saved here, and fit all of them. Without a discount or a horizon, only count
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub counts: Option<PathBuf>,
    /// Save the empirical model as a model table
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub pictures: Pictures,
}

#[derive(Args)]
pub(crate) struct Simulate {
    #[command(flatten)]
    pub problem: ProblemArgument,
    /// The policy to follow [default: act at random]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    #[command(flatten)]
    pub settings: SimulateSettings,
    /// Save the log, as .csv, .csv.gz or .parquet
    #[arg(short, long, value_name = "LOG", help_heading = "Output")]
    pub output: PathBuf,
}

#[derive(Args)]
#[command(mut_arg("problem", |problem| problem.help("A model table, a grid map, a built-in name, or a study file (.toml)")))]
pub(crate) struct Compare {
    #[command(flatten)]
    pub problem: ProblemArgument,
    #[arg(long)]
    pub agents: Vec<String>,
    /// The settings that were typed, which override a study file even where they equal the default.
    #[arg(skip)]
    pub typed: Vec<String>,
    #[command(flatten)]
    pub study: StudySettings,
    #[command(flatten)]
    pub shared: LearnSettings,
    /// Keep trials and tables in this folder. A rerun does only the trials that are missing
    #[arg(short, long, value_name = "FOLDER", help_heading = "Output")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub pictures: Pictures,
}
