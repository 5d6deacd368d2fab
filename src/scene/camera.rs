//! The camera and its moves. It is kept in doubles, so that a scene far from the origin stays sharp.

use crate::limits;
use anyhow::{Result, ensure};
use glam::{DQuat, DVec2, DVec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    /// The box around the points, or a unit one if there are none.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        let boxes = points.into_iter().map(|point| Self { min: point, max: point });
        let merged = boxes.reduce(|a, b| Self { min: a.min.min(b.min), max: a.max.max(b.max) });
        merged.unwrap_or(Self { min: DVec3::splat(-0.5), max: DVec3::splat(0.5) })
    }

    pub fn centre(&self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// Half the diagonal, but never so small that a camera could not stand apart from the centre.
    pub fn radius(&self) -> f64 {
        (0.5 * self.min.distance(self.max)).max(1e-9 * self.centre().length()).max(1e-12)
    }

    pub fn corners(&self) -> [DVec3; 8] {
        std::array::from_fn(|i| DVec3::select(glam::BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), self.max, self.min))
    }
}

/// The side from which something is seen, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orbit {
    /// From +Z, which is a glTF model's front, towards +X.
    pub azimuth: f64,
    /// Above the horizon.
    pub elevation: f64,
}

/// For a model with no camera: from the direction (0.55, 0.38, 1).
pub const THREE_QUARTER_VIEW: Orbit = Orbit { azimuth: 28.810793742973065, elevation: 18.415800777090148 };

impl Orbit {
    /// Towards the eye.
    pub fn direction(self) -> DVec3 {
        DQuat::from_rotation_y(self.azimuth.to_radians())
            * DQuat::from_rotation_x(-self.elevation.to_radians())
            * DVec3::Z
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub eye: DVec3,
    /// The point in the middle of the picture, around which the camera orbits.
    pub target: DVec3,
    pub up: DVec3,
    /// The vertical field of view in degrees.
    pub fov: f64,
    /// The height that an orthographic camera sees. `None` for perspective.
    pub orthographic: Option<f64>,
    /// The lens's radius in scene units. Zero is a pinhole.
    pub aperture: f64,
    /// The distance of the plane in focus. `None` for the target's.
    pub focus: Option<f64>,
}

/// The picture's rectangle one unit ahead of the eye, or through the eye for an orthographic camera.
#[derive(Clone, Copy, Debug)]
pub struct Film {
    /// From the eye to the top left corner.
    pub corner: DVec3,
    /// One pixel to the right.
    pub right: DVec3,
    /// One pixel down.
    pub down: DVec3,
}

impl Camera {
    pub fn looking_at(eye: DVec3, target: DVec3, fov: f64) -> Self {
        Self { eye, target, up: DVec3::Y, fov, orthographic: None, aperture: 0.0, focus: None }
    }

    pub fn check(&self) -> Result<()> {
        let near = |point: DVec3| point.is_finite() && point.abs().max_element() <= 1e3 * limits::COORDINATE;
        let positive = |length: f64| length > 0.0 && length <= 1e3 * limits::COORDINATE;
        ensure!(near(self.eye) && near(self.target), "the camera is too far from the origin");
        ensure!(self.distance() > 0.0, "the camera's eye and target are the same point");
        ensure!(self.up.try_normalize().is_some(), "the camera's up direction has no length");
        ensure!(self.fov > 0.0 && self.fov < 180.0, "the field of view must be between 0 and 180 degrees");
        ensure!(self.orthographic.is_none_or(positive), "the orthographic height must be above 0");
        ensure!(self.aperture == 0.0 || positive(self.aperture), "the aperture must be 0 or above");
        ensure!(self.focus.is_none_or(positive), "the focus distance must be above 0");
        Ok(())
    }

    pub fn distance(&self) -> f64 {
        self.eye.distance(self.target)
    }

    pub fn focus_distance(&self) -> f64 {
        self.focus.unwrap_or(self.distance())
    }

    /// Right, up and forward, as unit vectors.
    pub fn axes(&self) -> [DVec3; 3] {
        let forward = (self.target - self.eye).normalize();
        let up = self.up.normalize();
        // Looking straight along `up` leaves the roll open. From above, -Z is then up, as on a map.
        let sideways = [up, DVec3::NEG_Z, DVec3::Y].map(|up| forward.cross(up));
        let right = sideways.into_iter().find(|right| right.length() > 1e-9).unwrap_or(DVec3::X).normalize();
        [right, right.cross(forward), forward]
    }

    /// The height of what is seen at a distance.
    fn height_at(&self, distance: f64) -> f64 {
        self.orthographic.unwrap_or(2.0 * distance * (0.5 * self.fov).to_radians().tan())
    }

    pub(crate) fn film(&self, size: [u32; 2]) -> Film {
        let ([right, up, forward], [width, height]) = (self.axes(), size.map(f64::from));
        let pixel = self.height_at(1.0) / height;
        let centre = if self.orthographic.is_some() { DVec3::ZERO } else { forward };
        Film { corner: centre + 0.5 * pixel * (height * up - width * right), right: pixel * right, down: -pixel * up }
    }

    /// A pinhole camera whose centre is this position of the picture, in pixels.
    pub(crate) fn aimed_at(&self, position: DVec2, size: [u32; 2]) -> Self {
        let film = self.film(size);
        let offset = film.corner + position.x * film.right + position.y * film.down;
        let (eye, target) = match self.orthographic {
            Some(_) => (self.eye + offset, self.target + offset),
            None => (self.eye, self.eye + offset * self.distance()),
        };
        Self { eye, target, aperture: 0.0, ..*self }
    }

    /// Turns around the target, by radians to the right and up. It stops short of the poles.
    pub fn orbit(&mut self, angles: DVec2) {
        self.eye = self.target + self.turn(angles) * (self.eye - self.target);
        self.up = DVec3::Y;
    }

    /// The same around the eye.
    pub fn look_around(&mut self, angles: DVec2) {
        self.target = self.eye + self.turn(angles) * (self.target - self.eye);
        self.up = DVec3::Y;
    }

    /// Makes a point the target. A perspective camera turns to it, and an orthographic one slides.
    pub fn centre_on(&mut self, point: DVec3) {
        if self.orthographic.is_some() {
            let forward = self.axes()[2];
            self.eye = point - (point - self.eye).dot(forward) * forward;
        }
        self.target = point;
    }

    fn turn(&self, angles: DVec2) -> DQuat {
        let [right, _, forward] = self.axes();
        let pitch = forward.y.clamp(-1.0, 1.0).asin();
        let change = (pitch + angles.y).clamp(pitch.min(-1.55), pitch.max(1.55)) - pitch;
        DQuat::from_rotation_y(-angles.x) * DQuat::from_axis_angle(right, change)
    }

    /// The side from which it sees its target. From straight above or below, its way up gives the azimuth.
    pub fn side(&self) -> Orbit {
        let [_, up, forward] = self.axes();
        let back = if forward.y.abs() < 1.0 - 1e-9 { -forward } else { up * forward.y };
        Orbit { azimuth: back.x.atan2(back.z).to_degrees(), elevation: -forward.y.clamp(-1.0, 1.0).asin().to_degrees() }
    }

    /// Keeps the lens, and looks at the points from this side so that they just fit in the picture.
    pub fn frame_from(&mut self, side: Orbit, points: &[DVec3], size: [u32; 2]) {
        let is_at_pole = side.elevation.abs() == 90.0;
        self.up = if is_at_pole { Orbit { elevation: side.elevation + 90.0, ..side }.direction() } else { DVec3::Y };
        (self.eye, self.target) = (side.direction(), DVec3::ZERO);
        self.fit_to(points, size);
    }

    /// Slides so that the target's plane moves right and down by this share of the picture's height.
    pub fn pan(&mut self, shares: DVec2) {
        self.fly(DVec3::new(-shares.x, shares.y, 0.0) * self.height_at(self.distance()));
    }

    /// Multiplies the distance to the target, within sensible bounds for a scene of this radius.
    pub fn dolly(&mut self, factor: f64, scene_radius: f64) {
        let scaled =
            |length: f64| (length * factor).clamp(length.min(1e-4 * scene_radius), length.max(100.0 * scene_radius));
        match &mut self.orthographic {
            Some(height) => *height = scaled(*height),
            None => self.eye = self.target - self.axes()[2] * scaled(self.distance()),
        }
    }

    /// Moves eye and target by an offset to the right, up and forward.
    pub fn fly(&mut self, offset: DVec3) {
        let [right, up, forward] = self.axes();
        let offset = offset.x * right + offset.y * up + offset.z * forward;
        self.eye += offset;
        self.target += offset;
    }

    /// As [`Self::fit_to`], for a rectangle in the middle that has these shares of the picture's sides.
    pub fn fit_to_middle(&mut self, points: &[DVec3], size: [u32; 2], shares: DVec2) {
        let fov = self.fov;
        if shares != DVec2::ONE {
            self.fov = 2.0 * (shares.y * (0.5 * fov).to_radians().tan()).atan().to_degrees();
        }
        self.fit_to(points, (shares * glam::UVec2::from(size).as_dvec2()).ceil().as_uvec2().into());
        (self.fov, self.orthographic) = (fov, self.orthographic.map(|height| height / shares.y));
    }

    /// Keeps the direction, and moves until the points just fit in the picture.
    pub fn fit_to(&mut self, points: &[DVec3], size: [u32; 2]) {
        const MARGIN: f64 = 1.15;
        let ([right, up, forward], aspect) = (self.axes(), f64::from(size[0]) / f64::from(size[1]));
        let bounds = Bounds::around(points.iter().copied());
        let reach = |direction: DVec3| {
            points.iter().map(|point| (point - bounds.centre()).dot(direction)).fold(f64::MIN, f64::max)
        };
        // Each pair of opposite sides of the view is pushed in until it touches the points.
        let slope = if self.orthographic.is_some() { 0.0 } else { 0.5 * self.height_at(1.0) / MARGIN };
        let [(x, half_width), (y, half_height)] = [(right, slope * aspect), (up, slope)].map(|(side, slope)| {
            let (near, far) = (reach(-side - slope * forward), reach(side - slope * forward));
            (0.5 * (far - near), 0.5 * (far + near))
        });
        let half_height = half_height.max(half_width / aspect).max(1e-3 * bounds.radius());
        self.orthographic = self.orthographic.map(|_| 2.0 * MARGIN * half_height);
        let distance = if slope > 0.0 { half_height / slope } else { 2.0 * bounds.radius() };
        self.target = bounds.centre() + x * right + y * up;
        self.eye = self.target - distance * forward;
        self.focus = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn framing_puts_every_corner_in_the_picture_and_wastes_little() {
        let bounds = Bounds { min: DVec3::new(1e4, 0.0, -3.0), max: DVec3::new(1e4 + 8.0, 1.0, 3.0) };
        for size in [[1600, 900], [300, 900]] {
            let mut camera = Camera::looking_at(DVec3::new(1.0, 0.5, 1.0), DVec3::ZERO, 40.0);
            camera.fit_to(&bounds.corners(), size);
            let ([right, up, forward], aspect) = (camera.axes(), f64::from(size[0]) / f64::from(size[1]));
            let reach = bounds.corners().map(|corner| {
                let to = corner - camera.eye;
                (to.dot(right).abs() / aspect).max(to.dot(up).abs()) / (0.5 * camera.height_at(to.dot(forward)))
            });
            assert!((0.86..0.88).contains(&reach.into_iter().fold(0.0, f64::max)), "{reach:?}");
        }
    }

    #[test]
    fn orbiting_keeps_the_distance_and_never_tips_over() {
        let mut camera = Camera::looking_at(DVec3::Z * 2.0, DVec3::ZERO, 40.0);
        (0..100).for_each(|_| camera.orbit(DVec2::new(0.0, -0.1)));
        assert!((camera.distance() - 2.0).abs() < 1e-9 && camera.eye.y > 1.99 && camera.eye.z > 0.0);
    }

    #[test]
    fn a_camera_knows_the_side_from_which_it_was_framed() {
        let mut camera = Camera::looking_at(DVec3::new(0.55, 0.38, 1.0), DVec3::ZERO, 40.0);
        assert!(THREE_QUARTER_VIEW.direction().abs_diff_eq(camera.eye.normalize(), 1e-12));
        for (azimuth, elevation) in [(0.0, 0.0), (-120.0, -35.0), (70.0, 90.0), (70.0, -90.0)] {
            camera.frame_from(Orbit { azimuth, elevation }, &Bounds::around([]).corners(), [4, 3]);
            let side = camera.side();
            assert!((side.azimuth - azimuth).abs() + (side.elevation - elevation).abs() < 1e-5, "{side:?}");
        }
    }

    #[test]
    fn looking_straight_down_has_finite_axes() {
        assert_eq!(Camera::looking_at(DVec3::Y, DVec3::ZERO, 40.0).axes(), [DVec3::X, DVec3::NEG_Z, DVec3::NEG_Y]);
    }
}
