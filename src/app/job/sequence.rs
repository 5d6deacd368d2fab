//! The settings of each picture of a turntable or an animation.

use crate::app::cli::SequenceArgs;
use crate::limits;
use crate::scene::{Bounds, Moment, Pose, Scene, floor_under};
use crate::settings::Settings;
use anyhow::{Result, ensure};
use glam::{DAffine3, DVec3};
use std::f64::consts::TAU;

/// With no `--fps`, an animated turntable takes this long for a turn, unless that would be too fast for browsers.
const SECONDS_A_TURN: f32 = 4.0;
const FASTEST_RATE: f32 = 50.0;

pub struct Sequence {
    first: Settings,
    pub count: u32,
    pub pictures_a_second: f32,
    /// A point on the turntable's axis.
    pivot: Option<DVec3>,
    /// Where the animation starts, and its last key's time.
    played: Option<(Moment, f32)>,
}

impl Sequence {
    /// With `may_reframe` the camera moves back or forward, once, so that all pictures hold the whole model.
    pub fn new(first: Settings, &SequenceArgs { turntable, fps }: &SequenceArgs, may_reframe: bool) -> Result<Self> {
        let model = first.integral.scene.as_model().map(|scene| scene.model());
        let mut start = model.and_then(|model| model.pose().moment).filter(|_| fps.is_some());
        if turntable.is_none() && start.is_none() {
            ensure!(
                model.is_some_and(|model| !model.asset().animations().is_empty()),
                "--fps plays an animation, and the scene has none"
            );
            start = Some(Moment { animation: 0, seconds: 0.0 });
        }
        let played =
            start.zip(model).map(|(start, model)| (start, model.asset().animations()[start.animation].seconds));
        let pictures_a_second =
            fps.unwrap_or_else(|| (turntable.unwrap_or(1) as f32 / SECONDS_A_TURN).min(FASTEST_RATE));

        // The last key is left out, since in a loop it is the first again. Its time has been rounded to a float.
        let to_the_end = |(start, end): (Moment, f32)| {
            (f64::from(end - start.seconds) * f64::from(pictures_a_second) - 1e-3).ceil().max(1.0)
        };
        let count = turntable.map(f64::from).or(played.map(to_the_end)).unwrap_or(1.0);
        limits::check("pictures in its sequence", count as u64, limits::PICTURES.into())?;
        let pivot = turntable.map(|_| first.integral.camera.target);
        let mut sequence = Self { first, count: count as u32, pictures_a_second, pivot, played };
        sequence.make_room(may_reframe)?;
        Ok(sequence)
    }

    /// The floor and the camera stand still, so they must suit all poses and all sides.
    fn make_room(&mut self, may_reframe: bool) -> Result<()> {
        let mut points = Vec::new();
        match self.first.integral.scene.as_model().filter(|_| self.played.is_some()) {
            Some(scene) => {
                for pose in (0..self.count).filter_map(|index| self.pose(index)) {
                    points.extend(scene.model().asset().extremes(&pose)?);
                }
            }
            None => points = self.first.integral.scene.extremes(),
        }
        if let (Scene::Model(scene), Some(_)) = (&mut self.first.integral.scene, self.played) {
            scene.staging.floor_height.get_or_insert(floor_under(&points));
        }
        if !may_reframe {
            return Ok(());
        }
        if let Some(pivot) = &mut self.pivot {
            // More sides than this would change the framing by less than its margin hides.
            const MOST_SIDES: u32 = 36;
            *pivot = Bounds::around(points.iter().copied()).centre();
            let sides = self.count.min(MOST_SIDES);
            let turns = (0..sides).map(|side| turn_about(*pivot, f64::from(side) / f64::from(sides)));
            points = turns.flat_map(|turn| points.iter().map(move |&point| turn.transform_point3(point))).collect();
        }
        let (camera, size) = (&mut self.first.integral.camera, self.first.integral.size);
        let focus = camera.focus;
        camera.fit_to(&points, size);
        camera.focus = focus;
        Ok(())
    }

    fn pose(&self, index: u32) -> Option<Pose> {
        let ((start, end), scene) = self.played.zip(self.first.integral.scene.as_model())?;
        let mut seconds = (f64::from(start.seconds) + f64::from(index) / f64::from(self.pictures_a_second)) as f32;
        // A turntable may outlast the animation, which then starts again.
        if self.pivot.is_some() && end > 0.0 {
            seconds %= end;
        }
        Some(Pose { moment: Some(Moment { seconds, ..start }), ..scene.model().pose().clone() })
    }

    pub fn settings(&self, index: u32) -> Result<Settings> {
        let mut settings = self.first.clone();
        if let Some(pose) = self.pose(index) {
            settings.integral = settings.integral.posed(&pose)?;
        }
        if let Some(pivot) = self.pivot.filter(|_| index > 0) {
            let turns = f64::from(index) / f64::from(self.count);
            let (turn, camera) = (turn_about(pivot, turns), &mut settings.integral.camera);
            (camera.eye, camera.target) = (turn.transform_point3(camera.eye), turn.transform_point3(camera.target));
            camera.up = turn.transform_vector3(camera.up);
            // In a studio it is the model that turns, so the lights go round with the camera.
            if let Scene::Model(scene) = &mut settings.integral.scene
                && scene.environment.is_studio()
            {
                scene.environment_rotation += (360.0 * turns) as f32;
            }
        }
        Ok(settings)
    }
}

fn turn_about(pivot: DVec3, turns: f64) -> DAffine3 {
    DAffine3::from_translation(pivot) * DAffine3::from_rotation_y(TAU * turns) * DAffine3::from_translation(-pivot)
}
