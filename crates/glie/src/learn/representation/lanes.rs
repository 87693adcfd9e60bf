//! Taking turns among the copies of a vector environment.

/// What an agent remembers of the episodes in all copies but the one whose turn it is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lanes<T> {
    pub active: usize,
    parked: Vec<T>,
}

impl<T: Default> Lanes<T> {
    /// Gives `lane` its turn. `swap` exchanges what the agent remembers of its episode for its argument.
    pub fn switch(&mut self, lane: usize, mut swap: impl FnMut(&mut T)) {
        if lane != self.active {
            self.parked.resize_with(self.parked.len().max(lane + 1), T::default);
            swap(&mut self.parked[self.active]);
            swap(&mut self.parked[lane]);
            self.active = lane;
        }
    }
}
