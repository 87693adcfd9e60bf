//! Two classic control tasks, with the equations and constants of Gymnasium's CartPole-v1 and MountainCar-v0.

use rand::RngExt;

use super::parameters::Parameters;
use super::problem::Problem;
use crate::env::{Environment, Episode, Step, Traits};
use crate::space::{Labels, Observation, Point};
use crate::support::{Result, Rng};

/// A simulator with continuous observations, which are its whole state.
#[derive(Clone, Debug)]
enum Control {
    /// Balance a pole on a cart (Barto, Sutton and Anderson 1983): the cart's position and speed, and the pole's angle
    /// and spin.
    CartPole([f64; 4]),
    /// Rock an underpowered car out of a valley (Moore 1990): its position and speed.
    MountainCar([f64; 2]),
}

pub(super) fn cart_pole(_: &Parameters) -> Result<Problem> {
    Ok(Problem::Environment(Box::new(Control::CartPole([0.0; 4]))))
}

pub(super) fn mountain_car(_: &Parameters) -> Result<Problem> {
    Ok(Problem::Environment(Box::new(Control::MountainCar([0.0; 2]))))
}

const TRACK_END: f64 = 2.4;
const FALLEN: f64 = 12.0 * std::f64::consts::PI / 180.0;
const VALLEY: (f64, f64) = (-1.2, 0.6);
const TOP_SPEED: f64 = 0.07;

impl Control {
    fn name(&self) -> &'static str {
        match self {
            Self::CartPole(_) => "cart-pole",
            Self::MountainCar(_) => "mountain-car",
        }
    }

    #[inline]
    fn state(&mut self) -> &mut [f64] {
        match self {
            Self::CartPole(state) => state,
            Self::MountainCar(state) => state,
        }
    }
}

/// Euler's step, and whether the pole has fallen or the cart has left the track.
#[inline]
fn push_cart(state: &mut [f64; 4], action: usize) -> bool {
    const SECONDS: f64 = 0.02;
    let (gravity, pole_mass, total_mass, half_length) = (9.8, 0.1, 1.1, 0.5);
    let [position, speed, angle, spin] = *state;
    let (sin, cos) = angle.sin_cos();
    let push = (if action == 1 { 10.0 } else { -10.0 } + pole_mass * half_length * (spin * spin) * sin) / total_mass;
    let spin_up = (gravity * sin - cos * push) / (half_length * (4.0 / 3.0 - pole_mass * (cos * cos) / total_mass));
    let speed_up = push - pole_mass * half_length * spin_up * cos / total_mass;
    *state = [position + SECONDS * speed, speed + SECONDS * speed_up, angle + SECONDS * spin, spin + SECONDS * spin_up];
    state[0].abs() > TRACK_END || state[2].abs() > FALLEN
}

/// One step, and whether the car has reached the flag.
#[inline]
fn drive_car([position, speed]: &mut [f64; 2], action: usize) -> bool {
    *speed = (*speed + ((action as f64 - 1.0) * 0.001 - 0.0025 * (3.0 * *position).cos())).clamp(-TOP_SPEED, TOP_SPEED);
    *position = (*position + *speed).clamp(VALLEY.0, VALLEY.1);
    if *position == VALLEY.0 {
        *speed = speed.max(0.0);
    }
    *position >= 0.5 && *speed >= 0.0
}

impl Environment for Control {
    type Observation = Observation;

    fn actions(&self) -> Labels {
        Labels::range(if let Self::CartPole(_) = self { 2 } else { 3 })
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Observation> {
        match self {
            Self::CartPole(state) => state.fill_with(|| rng.random_range(-0.05..0.05)),
            Self::MountainCar(state) => *state = [rng.random_range(-0.6..-0.4), 0.0],
        }
        Ok(Observation::continuous(self.state()))
    }

    #[inline]
    fn step(&mut self, action: usize, _: &mut Rng) -> Result<Step<Observation>> {
        let (reward, is_over, point) = match self {
            Self::CartPole(state) => (1.0, push_cart(state, action), Point::from(*state)),
            Self::MountainCar(state) => (-1.0, drive_car(state, action), Point::from(*state)),
        };
        let episode = if is_over { Episode::Terminated } else { Episode::Running };
        Ok(Step { observation: Observation::Continuous(point), reward, episode })
    }

    fn traits(&self) -> Traits {
        let any = (f64::NEG_INFINITY, f64::INFINITY);
        let (limit, bounds, variables): (_, &[_], &[_]) = match self {
            Self::CartPole(_) => (
                500,
                &[(-2.0 * TRACK_END, 2.0 * TRACK_END), any, (-2.0 * FALLEN, 2.0 * FALLEN), any],
                &["cart position", "cart speed", "pole angle", "pole spin"],
            ),
            Self::MountainCar(_) => (200, &[VALLEY, (-TOP_SPEED, TOP_SPEED)], &["position", "speed"]),
        };
        let (name, variables) = (Some(self.name().into()), variables.iter().map(|&name| name.into()).collect());
        Traits {
            name,
            discount: Some(0.99),
            episode_limit: Some(limit),
            states: None,
            bounds: bounds.to_vec(),
            variables,
            is_cost: false,
        }
    }

    fn restore(&mut self, observation: &Observation) -> bool {
        match observation {
            Observation::Continuous(point) if point.len() == self.state().len() => self.state().copy_from_slice(point),
            _ => return false,
        }
        true
    }
}
