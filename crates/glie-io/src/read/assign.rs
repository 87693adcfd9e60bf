//! Giving each column its role, by its name or by the user's mapping.

use glie::{Result, invalid, unknown_name};

use super::header::Header;
use super::role::{DONE, NAMES, Purpose, Role, plain};
use super::settings::TableSettings;
use super::suspects::objection;
use super::variables::{is_outranked, variable_name, variable_places};

/// In place of a role, this lists the columns that have none.
const IGNORE: &str = "ignore";

/// The places among `names` of the columns that play each role, so that no other has to be converted.
pub fn columns_by_role(
    names: Vec<String>,
    purpose: Purpose,
    settings: &TableSettings,
) -> Result<Vec<(&'static str, Vec<usize>)>> {
    let header = Header::assigned(names, purpose, settings)?;
    let roles = header.present().map(|(role, places)| (role.name(), places.to_vec()));
    Ok(roles.chain([("variables", header.variable_places.clone())]).collect())
}

impl Header {
    pub fn new(names: Vec<String>, purpose: Purpose, settings: &TableSettings) -> Result<Self> {
        let mut header = Self::assigned(names, purpose, settings)?;
        let unused = NAMES.iter().filter(|(role, _)| !purpose.roles().contains(role));
        unused.for_each(|(role, _)| header.places[*role as usize].clear());
        Ok(header)
    }

    /// Gives the columns their roles, whether or not the purpose has a use for them.
    fn assigned(names: Vec<String>, purpose: Purpose, settings: &TableSettings) -> Result<Self> {
        let plains: Vec<_> = names.iter().map(|name| plain(name)).collect();
        let (places, variables) = Default::default();
        let mut header = Self { names, places, purpose, is_done_flag: false, variables, variable_places: Vec::new() };
        let mut is_mapped = [false; Role::COUNT];
        for (role, columns) in settings.columns.iter().filter(|(role, _)| *role != IGNORE) {
            let Some(&(role, _)) = NAMES.iter().find(|(_, names)| plain(names[0]) == plain(role)) else {
                let roles = [&NAMES.map(|(_, names)| names[0])[..], &[IGNORE]].concat();
                invalid!("columns: {}", unknown_name("role", role, &roles));
            };
            if columns.len() > 1 && !matches!(role, Role::State | Role::NextState | Role::Action | Role::Episode) {
                let role = role.name();
                invalid!("columns: {role} is one column; only a state, an action or an episode can span several");
            }
            // A policy that goes with a mapped table may name its columns as that does, or in the usual way.
            let has_all = !columns.is_empty() && columns.iter().all(|column| plains.contains(&plain(column)));
            if purpose == Purpose::Policy && !(has_all && matches!(role, Role::State | Role::Action)) {
                continue;
            }
            is_mapped[role as usize] = true;
            for column in columns {
                // A name as it is written wins over one that only matches loosely.
                let exact = header.names.iter().position(|name| name == column);
                match exact.or(plains.iter().position(|name| *name == plain(column))) {
                    Some(place) => header.places[role as usize].push(place),
                    None => invalid!("{}", unknown_name("column", column, &header.names)),
                }
            }
        }
        if purpose != Purpose::Policy && !is_mapped[Role::NextState as usize] && is_mapped[Role::State as usize] {
            let next = |&place: &usize| {
                plains.iter().position(|name| {
                    [format!("next{}", plains[place]), format!("{}next", plains[place])].contains(name)
                })
            };
            header.places[Role::NextState as usize] =
                header.places[Role::State as usize].iter().map(next).collect::<Option<_>>().unwrap_or_default();
        }

        let ignored: Vec<_> = settings.columns.get(IGNORE).into_iter().flatten().map(|name| plain(name)).collect();
        let mut taken = header.places.concat();
        taken.extend((0..plains.len()).filter(|&place| ignored.contains(&plains[place])));
        let has_payoff = header.has(Role::Reward) || header.has(Role::Cost);
        for (role, names) in NAMES {
            if is_mapped[role as usize] || header.has(role) || (has_payoff && matches!(role, Role::Reward | Role::Cost))
            {
                continue;
            }
            let called = |names: &[&str]| {
                (0..plains.len())
                    .filter(|place| !taken.contains(place) && names.iter().any(|name| plain(name) == plains[*place]))
                    .collect::<Vec<_>>()
            };
            let mut found =
                Some(called(&names[..1])).filter(|found| !found.is_empty()).unwrap_or_else(|| called(names));
            found.truncate(if role == Role::Date { 1 } else { 2 });
            if let ([first, second, ..], true) = (&found[..], purpose.roles().contains(&role)) {
                if header.numbers() > 0 && !header.has(Role::State) {
                    invalid!("{}", header.lack(&[Role::State]));
                }
                let (first, second, role) = (&header.names[*first], &header.names[*second], role.name());
                invalid!(
                    "the columns '{first}' and '{second}' could both be the {role}; rename one, or choose with --columns {role}=NAME"
                );
            }
            header.places[role as usize] = found;
        }
        let is_done = |&place: &usize| DONE.iter().any(|done| plain(done) == plains[place]);
        header.is_done_flag =
            !is_mapped[Role::Terminated as usize] && header.places(Role::Terminated).iter().any(is_done);
        header.check(purpose)?;

        let roles = NAMES.iter().filter(|(role, _)| *role != Role::Date || purpose == Purpose::Log);
        let known: Vec<_> = roles.flat_map(|(_, names)| names.iter().map(|name| plain(name))).collect();
        let is_spare = |at: usize| is_outranked(&plains[at]) && !header.places.iter().any(|own| own.contains(&at));
        let mut unknown: Vec<_> = (0..plains.len())
            .filter(|at| !taken.contains(at) && (!known.contains(&plains[*at]) || is_spare(*at)))
            .collect();
        if let [_] = header.places(Role::State) {
            let (own, next) = variable_places(&header.names, &unknown, purpose);
            header.variables = own.iter().map(|&place| variable_name(&header.names[place]).into()).collect();
            header.variable_places = [own, next].concat();
            unknown.retain(|place| !header.variable_places.contains(place));
        } else {
            header.variables = header.places(Role::State).iter().map(|&place| header.names[place].clone()).collect();
        }
        let is_settled = |role: Role| is_mapped[role as usize] || header.has(role);
        let has_links = header.has(Role::Episode) || header.has(Role::NextState);
        let mut objections =
            unknown.iter().filter_map(|&at| objection(&header.names[at], purpose, has_links, is_settled));
        match objections.next().filter(|_| matches!(purpose, Purpose::Model | Purpose::Log)) {
            Some(objection) => invalid!("{objection}"),
            None => Ok(header),
        }
    }
}
