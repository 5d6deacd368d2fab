//! What is shown while a model's camera moves: the last picture, reprojected and blended with the new samples. It never
//! reaches the mean. This file follows the views, and `src/render/reprojector.rs` has the device's side.

use crate::render::{Background, Layers, Prepared, Renderer, Reprojector, Series, StandIn};
use crate::scene::Camera;
use crate::settings::Integral;
use crate::shaders::{GROUP, Quantity, ReprojectConstants, Sight, groups_covering};
use anyhow::Result;

/// Each new view keeps this share of the last one's samples, since each blurs them a little.
const KEPT: f32 = 0.97;
const MOST_SAMPLES: f32 = 256.0;
/// At rest the mean has taken over when it has this many times the samples that were carried over.
const TAKEOVER: f32 = 4.0;
/// A denoised picture has about the error of a mean with this many times its samples.
const WORTH_OF_DENOISING: u32 = 16;
/// A draft's pixel is shown as about this many each way. Their shapes cost a small share of what a path does.
const FINER_THAN_DRAFT: u32 = 2;
/// Blending this many pixels takes less time than one path.
const PIXELS_A_PATH: u64 = 4;

/// One position of the camera.
#[derive(Clone, Copy)]
struct View {
    camera: Camera,
    size: [u32; 2],
    mean_size: [u32; 2],
    is_draft: bool,
}

/// The view whose shapes and picture are in the images.
struct Present {
    view: View,
    last: Option<View>,
    /// The samples from earlier views that a pixel stands for, if it has been in sight all along.
    carried: f32,
    /// Those of the mean, or those that its denoised picture is worth.
    samples: u32,
    is_denoised: bool,
    /// The picture once it has been made, and how many of them it has.
    blended: Option<(StandIn, u32)>,
    /// A blend that did not fit in one frame, with the rows that it has done.
    under_way: Option<ReprojectConstants>,
    /// Until it has been made, the last view is still of use.
    fallback: Option<Box<Present>>,
}

impl Present {
    /// A picture that nobody sees is only for the next move, and may lag.
    fn needs_blending(&self, is_on_view: bool) -> bool {
        let lags = |blended: u32| (blended as f32) < MOST_SAMPLES.min(0.5 * self.samples as f32);
        match self.blended {
            None => self.last.is_some() || self.samples > 0,
            Some((_, blended)) => self.under_way.is_some() || lags(blended) || (is_on_view && blended != self.samples),
        }
    }

    fn picture(&self) -> Option<StandIn> {
        self.blended.map(|(picture, _)| picture).or_else(|| self.fallback.as_ref()?.picture())
    }

    fn constants(&self) -> ReprojectConstants {
        let (view, last) = (self.view, self.last.unwrap_or(self.view));
        ReprojectConstants {
            now: sight_of(&view),
            last: sight_of(&last),
            moved: (view.camera.eye - last.camera.eye).as_vec3(),
            kept: if self.last.is_some() { kept_between(&last, &view) * self.share_carried() } else { 0.0 },
            mean_size: view.mean_size,
            samples: self.samples,
            orthographic: view.camera.orthographic.is_some().into(),
            most_samples: MOST_SAMPLES,
            first_row: 0,
        }
    }

    fn share_carried(&self) -> f32 {
        let progress = self.samples as f32 / (TAKEOVER * self.carried).clamp(1.0, MOST_SAMPLES);
        if self.view.is_draft { 1.0 } else { (1.0 - progress).max(0.0).powi(2) }
    }
}

/// All that the images are made for.
#[derive(Clone, Copy, PartialEq)]
struct Format {
    size: [u32; 2],
    layers: Layers,
    is_in_place: bool,
}

/// Whichever was missing: the pipeline that traces shapes, and the images.
type Equipment = (Option<Prepared>, Option<Reprojector>);

#[derive(Default)]
pub struct Reprojection {
    reprojector: Option<(Format, Reprojector)>,
    equipping: Option<(Format, Background<Equipment>)>,
    /// It does without for this one, as there was no memory.
    refused: Option<Format>,
    /// Set by a lesson.
    is_in_place: bool,
    /// That of the latest restart.
    integral: Option<Integral>,
    /// Whether the camera was the last thing to change.
    follows_camera: bool,
    present: Option<Present>,
    /// The mean's view, until its shapes have been traced, and whether that has begun.
    next: Option<(View, bool)>,
}

impl Reprojection {
    /// Whether the mean's frames go into a blend, and so must each have other samples.
    pub fn is_carrying(&self) -> bool {
        self.follows_camera && self.reprojector.is_some()
    }

    /// For when the last picture is no guide to the next.
    pub fn forget(&mut self) {
        let view = self.next.map(|(view, _)| view).or(self.present.as_ref().map(|present| present.view));
        (self.follows_camera, self.present, self.next) = (false, None, view.map(|view| (view, false)));
    }

    pub fn is_in_place(&self) -> bool {
        self.is_in_place
    }

    pub fn set_in_place(&mut self, is_in_place: bool) {
        self.is_in_place = is_in_place;
    }

    /// For a frame without it. Only a picture that is of the mean's own view stays of use.
    pub fn set_aside(&mut self) {
        self.follows_camera = false;
        self.present.take_if(|_| self.next.is_some());
        self.equipping.take_if(|(_, job)| job.is_finished());
    }

    /// It takes its memory again when it next can.
    pub fn free(&mut self) {
        self.forget();
        (self.reprojector, self.refused) = (None, None);
    }

    /// To be called after each restart of the mean. A draft is `divisor` times smaller.
    pub fn restart(&mut self, renderer: &Renderer, divisor: Option<u32>) {
        let integral = &renderer.settings().integral;
        match self.integral.replace(integral.clone()) {
            _ if integral.scene.as_model().is_none() => self.free(),
            Some(old) if differ_only_in_view(&old, integral) => self.follows_camera |= old.camera != integral.camera,
            _ => {
                self.forget();
                self.refused = None;
            }
        }
        // A slow device would stall if it finished the picture now.
        if let Some(unfinished) = self.present.take_if(|present| present.blended.is_none()) {
            self.reprojector.iter_mut().for_each(|(_, reprojector)| reprojector.swap_back());
            self.present = unfinished.fallback.map(|last| *last);
        }
        let size = integral.size.map(|side| side.div_ceil(divisor.unwrap_or(1).div_ceil(FINER_THAN_DRAFT)));
        let view =
            View { camera: integral.camera, size, mean_size: renderer.mean().size(), is_draft: divisor.is_some() };
        self.next = Some((view, false));
    }

    /// To be called whenever the mean may have come further.
    pub fn note_samples(&mut self, renderer: &Renderer) {
        let Some(present) = self.present.as_mut().filter(|_| self.next.is_none()) else { return };
        let worth = denoised(renderer).map(|(_, samples)| samples.saturating_mul(WORTH_OF_DENOISING));
        present.samples = worth.unwrap_or(renderer.progress().samples);
        if std::mem::replace(&mut present.is_denoised, worth.is_some()) != worth.is_some() {
            // The picture is of the other kind, so it is made anew.
            present.blended = present.blended.map(|(picture, _)| (picture, 0));
            present.under_way = None;
        }
    }

    /// Brings the picture up to date, as far as fits in a frame.
    pub fn advance(&mut self, renderer: &mut Renderer) -> Result<()> {
        // The first picture of a scene, and each of a dial that is being turned, comes first.
        let is_at_rest = renderer.progress().samples > 0 && !self.next.is_some_and(|(view, _)| view.is_draft);
        if (self.follows_camera || is_at_rest) && self.equip(renderer) {
            self.trace_shapes(renderer)?;
        }
        self.note_samples(renderer);
        if self.needs_blending() { self.blend(renderer) } else { Ok(()) }
    }

    /// Whether more frames would bring it further, even with the mean at a standstill.
    pub fn is_busy(&self, renderer: &Renderer) -> bool {
        let needs_shapes =
            self.refused != Some(self.format(renderer)) && self.next.is_some_and(|(view, _)| !view.is_draft);
        needs_shapes || self.needs_blending()
    }

    /// What to show in place of the mean.
    pub fn stand_in(&self) -> Option<StandIn> {
        self.present.as_ref().filter(|_| self.is_on_view())?.picture()
    }

    fn needs_blending(&self) -> bool {
        self.next.is_none() && self.present.as_ref().is_some_and(|present| present.needs_blending(self.is_on_view()))
    }

    fn is_on_view(&self) -> bool {
        let adds_something = |present: &Present| self.next.is_some() || present.share_carried() > 0.0;
        self.follows_camera && self.present.as_ref().is_some_and(adds_something)
    }

    fn format(&self, renderer: &Renderer) -> Format {
        let integral = &renderer.settings().integral;
        Format { size: integral.size, layers: Layers::of(integral), is_in_place: self.is_in_place }
    }

    /// Returns whether it has its images and pipelines. If not, they are being made on another thread.
    fn equip(&mut self, renderer: &mut Renderer) -> bool {
        if let Some((format, job)) = self.equipping.take_if(|(_, job)| job.is_finished()) {
            match job.wait() {
                Ok((prepared, reprojector)) => {
                    prepared.into_iter().for_each(|prepared| renderer.take_pipelines(prepared));
                    self.reprojector = reprojector.map(|new| (format, new)).or(self.reprojector.take());
                }
                // The window is then as with reprojection switched off, and a lost device shows in its next frame.
                Err(_) => self.refused = Some(format),
            }
        }
        let format = self.format(renderer);
        if self.reprojector.take_if(|(own, _)| *own != format).is_some() {
            self.forget();
        }
        let preparation = renderer.preparation(renderer.settings(), Some(Quantity::Shape));
        let (gpu, has_images) = (renderer.gpu().clone(), self.reprojector.is_some());
        let is_equipped = has_images && preparation.is_none();
        if !is_equipped && self.equipping.is_none() && self.refused != Some(format) {
            let equip = move || {
                let mut images =
                    (!has_images).then(|| Reprojector::new(&gpu, format.size, format.layers)).transpose()?;
                if format.is_in_place {
                    images = images.map(|images| images.with_one_image(&gpu)).transpose()?;
                }
                Ok((preparation.map(|preparation| preparation.run()).transpose()?, images))
            };
            self.equipping = Some((format, Background::start(equip)));
        }
        is_equipped
    }

    fn trace_shapes(&mut self, renderer: &Renderer) -> Result<()> {
        let (Some((view, has_begun)), Some((_, reprojector))) = (&mut self.next, &mut self.reprojector) else {
            return Ok(());
        };
        let shapes = &mut reprojector.shapes;
        if !std::mem::replace(has_begun, true) {
            let series = Series { quantity: Quantity::Shape, first_sample: 0 };
            shapes.restart(&renderer.settings().integral, view.size, series);
        }
        // A draft's must be whole at once, as the next frame may have another view.
        let groups: u32 = groups_covering(view.size).iter().product();
        shapes.pacer.fixed = view.is_draft.then(|| u64::from(groups * GROUP[0] * GROUP[1]));
        shapes.pacer.target = renderer.mean().pacer.target;
        renderer.advance_other(shapes, 1)?;
        if shapes.progress().samples == 0 {
            return Ok(());
        }
        reprojector.swap();
        let (view, last) = (*view, self.present.take());
        let total = |last: &Present| (last.carried * last.share_carried() + last.samples as f32).min(MOST_SAMPLES);
        let carried = last.as_ref().map_or(0.0, |last| total(last) * kept_between(&last.view, &view));
        let (last, fallback) = (last.as_ref().map(|last| last.view), last.map(Box::new));
        self.present = Some(Present {
            view,
            last,
            carried,
            samples: 0,
            is_denoised: false,
            blended: None,
            under_way: None,
            fallback,
        });
        self.next = None;
        Ok(())
    }

    /// As many rows as fit in a frame. A draft is always done at once.
    fn blend(&mut self, renderer: &Renderer) -> Result<()> {
        let (Some(present), Some((_, reprojector))) = (&mut self.present, &mut self.reprojector) else { return Ok(()) };
        let (constants, size @ [width, height]) =
            (present.under_way.unwrap_or_else(|| present.constants()), present.view.size);
        let rows_left = height - constants.first_row;
        let pixels = PIXELS_A_PATH * renderer.mean().pacer.budget();
        let affordable = if present.view.is_draft { u64::MAX } else { pixels / u64::from(width) };
        let rows = (affordable.clamp(1, rows_left.into()) as u32).next_multiple_of(GROUP[1]);
        let mean_set = denoised(renderer).map_or(renderer.mean().images().set(), |(picture, _)| picture.set);
        reprojector.blend(mean_set, &constants, rows)?;
        present.under_way =
            (rows < rows_left).then_some(ReprojectConstants { first_row: constants.first_row + rows, ..constants });
        if present.under_way.is_none() {
            (present.blended, present.fallback) = (Some((reprojector.picture(size), constants.samples)), None);
        }
        Ok(())
    }
}

/// The denoised picture of the present mean, and its samples. Until it has a sample, the one on view is of the mean before.
fn denoised(renderer: &Renderer) -> Option<(StandIn, u32)> {
    renderer.denoised().filter(|_| renderer.progress().samples > 0 && renderer.past().is_none())
}

/// A change of the lens shows at once. The distance in focus is not counted, since it follows the camera's target.
fn differ_only_in_view(old: &Integral, new: &Integral) -> bool {
    let lens = |camera: &Camera| (camera.orthographic.is_some(), camera.aperture, camera.focus);
    lens(&old.camera) == lens(&new.camera) && Integral { camera: new.camera, ..old.clone() } == *new
}

/// A picture that is stretched is blurred, and so counts for less.
fn kept_between(last: &View, view: &View) -> f32 {
    KEPT * (last.size[1] as f32 / view.size[1] as f32).min(1.0)
}

fn sight_of(&View { camera, size: size @ [width, height], .. }: &View) -> Sight {
    let film = camera.film(size);
    Sight { right: film.right.as_vec3(), width, down: film.down.as_vec3(), height }
}
