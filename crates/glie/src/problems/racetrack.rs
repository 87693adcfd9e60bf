//! A race round one corner (after Barto, Bradtke and Singh 1995).
//!
//! The track runs up the left of a square and along its top, a quarter of the square wide. Each step costs 1. An action
//! changes each part of the velocity by at most 1, unless the car skids and it has no effect. A car that leaves the
//! track goes back to the start, at rest.

use super::parameters::{Parameters, ensure_room};
use crate::model::{Model, Rules};
use crate::support::{Monitor, Result, limits};

/// The position from the bottom left, and the velocity.
type Car = [i32; 4];

struct Racetrack {
    size: i32,
    max_speed: i32,
    skid: f64,
}

impl Racetrack {
    fn width(&self) -> i32 {
        self.size / 4
    }

    fn driven(&mut self, [x, y, ..]: Car, dx: i32, dy: i32) -> Car {
        let looks = 2 * (dx.abs() + dy.abs());
        for look in 1..=looks {
            let along = |from: i32, by: i32| from + (f64::from(by * look) / f64::from(looks)).round() as i32;
            let (x, y) = (along(x, dx), along(y, dy));
            if x < 0 || !(0..self.size).contains(&y) || (x >= self.width() && y < self.size - self.width()) {
                return self.start();
            }
            if x >= self.size {
                return [self.size, y, 0, 0];
            }
        }
        [x + dx, y + dy, dx, dy]
    }
}

impl Rules for Racetrack {
    type State = Car;
    type Action = (i32, i32);

    fn start(&mut self) -> Car {
        [self.width() / 2, 0, 0, 0]
    }

    fn actions(&mut self, &[x, _, dx, dy]: &Car) -> Result<Vec<(i32, i32)>> {
        let all = (-1..=1).flat_map(|ax| (-1..=1).map(move |ay| (ax, ay)));
        Ok(all.filter(|(ax, ay)| x < self.size && (dx + ax).abs().max((dy + ay).abs()) <= self.max_speed).collect())
    }

    fn transitions(&mut self, &car: &Car, &(ax, ay): &(i32, i32)) -> Result<Vec<(f64, Car, f64)>> {
        let (steered, skidded) = (self.driven(car, car[2] + ax, car[3] + ay), self.driven(car, car[2], car[3]));
        Ok(if steered == skidded {
            vec![(1.0, steered, -1.0)]
        } else {
            vec![(1.0 - self.skid, steered, -1.0), (self.skid, skidded, -1.0)]
        })
    }
}

pub(super) fn racetrack(parameters: &Parameters) -> Result<Model> {
    let (size, max_speed) = (parameters.count("size", 4..=10_000)?, parameters.count("max_speed", 1..=100)?);
    ensure_room(8.0 * (size as f64 * (2 * max_speed + 1) as f64).powi(2))?;
    let track = Racetrack { size: size as i32, max_speed: max_speed as i32, skid: parameters.chance("skid")? };
    Ok(Model::from_rules(track, limits::STATES, &mut Monitor::default())?
        .with_variables(["x", "y", "x speed", "y speed"]))
}
