//! Shows the cook some poses of agents that plant their feet. Those may bend a joint that no clip does.

use crate::random::Random;
use crate::scene::Scene;
use rayon::prelude::*;

/// The poses that one model's cook sees.
const POSES: u64 = 192;
/// An agent that lives for ever is sampled over this many seconds.
const ENDLESS_SECONDS: f64 = 60.0;

impl Scene {
    /// The poses follow from the tracks alone, so a shot has the same cages whichever frames it lists.
    pub fn add_agent_poses(&mut self) {
        let mut agents = vec![Vec::new(); self.models.len()];
        for (group, copy) in self.copies.groups() {
            if copy.agent().is_some_and(|agent| !agent.crowd.gaits.legs.is_empty()) {
                agents[copy.model].extend(group);
            }
        }
        for (model, agents) in agents.iter().enumerate().filter(|(_, agents)| !agents.is_empty()) {
            let pose = |number: u64| {
                let mut random = Random::new(0, number);
                let copy = self.copies.get(agents[random.below(agents.len())]);
                let life = copy.agent().and_then(crate::asset::Motion::life).unwrap_or(0.0..=ENDLESS_SECONDS);
                let time = life.start() + (life.end() - life.start()) * random.uniform();
                self.rig_pose(&copy, time.into()).joints
            };
            // A cage that came with its model stays, and so does the sample of a stage's own crowd.
            if self.models[model].cage.is_none() && self.models[model].asset.rig.cooked_times.is_empty() {
                let poses = (0..POSES).into_par_iter().map(pose).collect();
                self.models[model].asset.rig.agent_poses = poses;
            }
        }
    }
}
