//! Sizes submits by measured time, so that none comes near a driver's watchdog or holds up the window.

use crate::gpu::{Adapter, TimedWork};
use ash::vk::PhysicalDeviceType;
use std::collections::VecDeque;

/// A submit over the slowest part of the picture may take this many times the target.
const WORST_CASE: f64 = 2.5;
/// And this many, when the camera has just turned to the dearest view seen.
const AFTER_A_TURN: f64 = 10.0;
/// The least target for times that include two frames' wait for the screen, which no smaller submit would shorten.
const TARGET_WITH_WAITING: f64 = 0.07;

pub struct Pacer {
    /// The seconds that a submit should take.
    pub target: f64,
    /// A budget that overrides the measured one.
    pub fixed: Option<u64>,
    first_budget: u64,
    /// The most paths for a part of the picture that has not been timed, unless that is a small share of it.
    blind_budget: u64,
    budget: u64,
    /// The latest submits, just enough of them to cover the picture once.
    recent: VecDeque<TimedWork>,
    submits_to_skip: usize,
    /// The seconds for a path in the dearest view so far, and in the latest.
    dearest: f64,
    latest: f64,
}

impl Pacer {
    pub fn new(adapter: &Adapter) -> Self {
        // Windows resets a device that takes two seconds, and nothing is known yet of this one's speed.
        let (first_budget, blind_budget) = match adapter.properties.device_type {
            PhysicalDeviceType::DISCRETE_GPU => (1 << 17, 1 << 21),
            PhysicalDeviceType::CPU => (1 << 13, 1 << 13),
            _ => (1 << 15, 1 << 17),
        };
        Self {
            target: 0.03,
            fixed: None,
            first_budget,
            blind_budget,
            budget: first_budget,
            recent: VecDeque::new(),
            dearest: 0.0,
            latest: 0.0,
            submits_to_skip: 1,
        }
    }

    /// The paths that the next submit may trace.
    pub fn budget(&self) -> u64 {
        self.fixed.unwrap_or(self.budget)
    }

    /// Roughly how long this many paths take.
    pub fn seconds_for(&self, paths: u64) -> f64 {
        paths as f64 / self.budget() as f64 * self.target
    }

    /// Starts small again, for work that may cost anything. Submits still in flight say nothing of it,
    /// nor does its own first one, in which a software driver compiles the shader.
    pub fn forget(&mut self) {
        self.budget = self.first_budget;
        self.recent.clear();
        (self.submits_to_skip, self.dearest, self.latest) = (3, 0.0, 0.0);
    }

    /// Takes in a finished submit. `sweep_paths` is the number of paths that cover the picture once.
    pub fn observe(&mut self, submit: TimedWork, sweep_paths: u64) {
        if self.submits_to_skip > 0 {
            self.submits_to_skip -= 1;
            return;
        }
        // A scrap of work measures the device's latency and not its speed.
        if submit.work < self.budget / 8 && submit.seconds < self.target / 8.0 {
            return;
        }
        self.recent.push_back(submit);
        let mut work: u64 = self.recent.iter().map(|submit| submit.work).sum();
        while self.recent.len() > 1 && work - self.recent[0].work >= sweep_paths {
            work -= self.recent.pop_front().map_or(0, |submit| submit.work);
        }

        let mean_cost = self.recent.iter().map(|submit| submit.seconds).sum::<f64>() / work as f64;
        let worst_cost = self.recent.iter().map(|submit| submit.seconds / submit.work as f64).fold(0.0, f64::max);
        // The camera may turn from empty sky back to the scene at any time. One slow submit may be a hiccup.
        // A submit that is far too short to fill the device makes each path look dear, and so does a wait.
        let is_telling = submit.seconds > self.target / 2.0 && !submit.is_upper_bound;
        let cost = if is_telling { submit.seconds / submit.work as f64 } else { 0.0 };
        self.dearest = self.dearest.max(self.latest.min(cost));
        self.latest = cost;
        let assumed_cost = mean_cost.max(worst_cost / WORST_CASE).max(self.dearest / AFTER_A_TURN);
        let target = if submit.is_upper_bound { self.target.max(TARGET_WITH_WAITING) } else { self.target };
        let fitting = (target / assumed_cost) as u64;
        // Until the whole picture has been seen, the cheap part so far may have been just its sky.
        let cautious = if work < sweep_paths { (sweep_paths / 32).max(self.blind_budget) } else { u64::MAX };
        self.budget = fitting.min(cautious).min(8 * self.budget).max(self.blind_budget / 32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of each submit on a device whose cost for a path depends on the place in the picture.
    fn submits(sweep_paths: u64, cost: impl Fn(u64) -> f64) -> Vec<f64> {
        let (mut pacer, mut done) = (Pacer::new(&Adapter::default()), 0);
        let mut submit = || {
            let work = pacer.budget();
            let seconds = (done..done + work).step_by(64).map(|path| 64.0 * cost(path % sweep_paths)).sum();
            pacer.observe(TimedWork { work, seconds, is_upper_bound: false }, sweep_paths);
            done += work;
            seconds
        };
        (0..400).map(|_| submit()).collect()
    }

    #[test]
    fn even_work_settles_on_the_target() {
        for cost in [1e-8, 1e-6] {
            let last = *submits(1 << 20, |_| cost).last().unwrap();
            assert!((0.028..0.032).contains(&last), "{last}");
        }
    }

    #[test]
    fn looking_away_and_back_does_not_lead_to_a_long_submit() {
        let mut pacer = Pacer::new(&Adapter::default());
        for cost in [[1e-7; 20], [1e-10; 20]].concat() {
            pacer.observe(
                TimedWork { work: pacer.budget(), seconds: pacer.budget() as f64 * cost, is_upper_bound: false },
                1000,
            );
        }
        assert!(pacer.budget() as f64 * 1e-7 < 0.31);
    }

    #[test]
    fn waiting_for_the_screen_does_not_shrink_the_submits_of_a_device_with_no_timestamps() {
        let mut pacer = Pacer { target: 0.013, ..Pacer::new(&Adapter::default()) };
        for _ in 0..50 {
            let seconds = 2.0 * (pacer.budget() as f64 * 1e-8).max(1.0 / 60.0);
            pacer.observe(TimedWork { work: pacer.budget(), seconds, is_upper_bound: true }, 1000);
        }
        assert!((0.015..0.04).contains(&(pacer.budget() as f64 * 1e-8)));
    }

    #[test]
    fn a_cheap_sky_does_not_lead_to_a_long_submit_on_the_ground() {
        let sweep_paths = 3840 * 2160;
        let seconds = submits(sweep_paths, |path| if path < sweep_paths * 2 / 3 { 2e-9 } else { 1e-6 });
        assert!(seconds.iter().all(|&seconds| seconds < 0.3), "{seconds:?}");
    }
}
