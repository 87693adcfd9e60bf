//! The saved form of a model.

use std::sync::Arc;

use super::dynamics::{Dynamics, RewardError, Shape};
use super::layout::Layout;
use super::mdp::{Model, Tables, Unlisted};
use super::property::Property;
use crate::space::{Bins, Labels};
use crate::steps::Definition;
use crate::support::saved_forms;

saved_forms! {
    Model {
        tables: Arc<Tables>, start: Option<Arc<[(u32, f64)]>>, episode_limit: Option<u64>, discount: Option<f64>,
        name: Option<Arc<str>>, variables: Arc<[String]>, action_names: Arc<[String]>, layout: Option<Arc<Layout>>,
        bins: Option<Arc<Bins>>, #[serde(default)] is_estimate: bool, #[serde(default)] notes: Arc<[String]>,
        #[serde(default)] property: Option<Arc<Property>>,
    }
    Tables {
        states: Labels, actions: Labels, dynamics: Dynamics, action: Vec<u32>, outcome_reward: Option<Vec<f64>>,
        landings: Vec<(u32, u32)>, is_cost: bool, #[serde(default)] unlisted: Option<Unlisted>,
    }
    Unlisted { definition: Arc<Definition>, is_terminal: Vec<bool>, transitions: f64; factored }
    Dynamics {
        first_pair: Vec<u32>, first_outcome: Vec<u32>, next: Vec<u32>, probability: Vec<f64>, reward: Vec<f64>,
        reward_error: RewardError, #[serde(default)] cancellation: Vec<f64>, shape: Shape,
    }
    RewardError { absolute: f64, relative: f64 }
    Shape { longest_row: usize, sum_error: f64, has_endings: bool, unordered: bool }
}
