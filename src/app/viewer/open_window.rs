//! The open window: takes events, runs the panel, and draws a frame whenever there is something new.

use super::controls::{Action, Controls, LabPage, Tab};
use super::loader::Request;
use super::painter::Painter;
use super::picture_check::PictureCheck;
use super::title::Title;
use super::visibility::Visibility;
use super::widget_list::WidgetList;
use super::{navigation, panel, window};
use crate::app::cli::{DEFAULT_SIZE, WindowArgs};
use crate::files::output::Format;
use crate::gpu::{Instance, Screen};
use crate::interactive::{Magnified, Session};
use crate::lab::Live;
use crate::render::{Background, Prepared, Progress, Renderer, readable_exposure};
use crate::scene::{Environment, Model};
use crate::settings::{Sampler, Settings};
use crate::shaders::ShaderFolder;
use crate::text::note;
use anyhow::Result;
use glam::DVec2;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::{Key, NamedKey};
use winit::window::Window;

/// The picture counts as moving for this long after a restart.
pub(super) const SETTLE: Duration = Duration::from_millis(200);
/// How often to look whether a background job has finished.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A change of the settings that is being prepared.
pub(super) struct Pending {
    pub work: Background<Prepared>,
    pub prepared_for: Settings,
    /// With all that has been changed since.
    pub wanted: Settings,
    pub opens_scene: bool,
    pub is_for_picking: bool,
}

/// `actions.rs`, `changes.rs` and `lab_actions.rs` carry out what the user asks for.
pub struct Viewer {
    // First, because dropping it waits for the work that uses the painter and the swapchain.
    pub(super) session: Session,
    pub(super) pending: Option<Pending>,
    /// The model in a new pose, and the warnings that were known before.
    pub(super) posing: Option<Background<(Model, Vec<String>)>>,
    painter: Painter,
    pub(super) lab: Live,
    pub(super) shader_folder: Option<ShaderFolder>,
    input: egui_winit::State,
    pub(super) controls: Controls,
    pub(super) screen: Screen,
    pub(super) window: Arc<Window>,
    /// The size that the picture was last asked to take.
    window_size: [u32; 2],
    /// What a model that is opened from the window is given: folders, and the environment last chosen.
    pub(super) allowed_folders: Vec<PathBuf>,
    pub(super) environment: Option<Arc<Environment>>,
    /// Those that wait for the denoiser. Meanwhile the picture stands still.
    pub(super) held_saves: Vec<Format>,
    pub(super) exit_when_finished: bool,
    pub(super) closing: bool,
    pub(super) moving_until: Option<Instant>,
    /// When egui wants to be run again, for an animation or a tooltip.
    pub(super) repaint_at: Option<Instant>,
    visibility: Visibility,
    /// Set after a present that may have been refused. Wayland would wait for it for ever, and send no redraw.
    must_draw_unasked: bool,
    /// It is kept off egui's clock, or a slow answer to the first click would spoil a double click.
    pub(super) time_picking: Duration,
    title: Title,
    pub(super) picture_check: PictureCheck,
    widget_list: Option<WidgetList>,
    /// The sampler to go back to when a lesson ends.
    pub(super) sampler_before_lesson: Option<Sampler>,
}

impl Viewer {
    pub fn new(
        event_loop: &ActiveEventLoop,
        instance: &Arc<Instance>,
        arguments: &WindowArgs,
        mut settings: Settings,
    ) -> Result<Self> {
        let (shader_folder, shaders) =
            arguments.workbench.shaders.as_deref().map(ShaderFolder::watch).transpose()?.unzip();
        let size = match arguments.picture.size {
            Some([width, height]) => PhysicalSize::new(width, height).into(),
            None => LogicalSize::new(DEFAULT_SIZE[0], DEFAULT_SIZE[1]).into(),
        };
        let (window, screen) = window::open(event_loop, instance, arguments.device.wish(), size)?;
        note!("Rendering on {}", screen.gpu.adapter.name);
        settings.integral.size = screen.size().unwrap_or(settings.integral.size);
        let mut controls = Controls::new(!arguments.no_panel);
        controls.reprojects = !arguments.no_reprojection;
        controls.free_shares = free_shares(&window);
        if controls.panel_visible && arguments.picture.leaves_framing_open(&settings.integral.scene) {
            let focus = settings.integral.camera.focus;
            controls.frame(&mut settings.integral);
            settings.integral.camera.focus = focus;
        }
        let mut renderer = Renderer::new(&screen.gpu, settings.clone())?;
        if arguments.picture.exposure.is_none() {
            settings.look.exposure = readable_exposure(&mut renderer)?;
            renderer.apply(&settings)?;
        }

        let context = egui::Context::default();
        panel::install_theme(&context);
        let (model, now) = (settings.integral.scene.as_model(), Instant::now());
        let scale = Some(window.scale_factor() as f32);
        let mut viewer = Self {
            session: Session::new(renderer)?,
            pending: None,
            posing: None,
            painter: Painter::new(&screen.gpu),
            lab: Live::default(),
            shader_folder,
            widget_list: WidgetList::if_wanted(&context),
            input: egui_winit::State::new(context, egui::ViewportId::ROOT, &window, scale, None, Some(2048)),
            controls,
            screen,
            window,
            window_size: settings.integral.size,
            allowed_folders: arguments.picture.allow_dir.clone(),
            environment: model.map(|scene| scene.environment.clone()).filter(|_| arguments.picture.env.is_some()),
            held_saves: Vec::new(),
            exit_when_finished: arguments.exit,
            closing: false,
            // On a slow device, a draft of a model comes before the first full picture.
            moving_until: model.map(|_| now + SETTLE),
            repaint_at: Some(now),
            visibility: Visibility::default(),
            must_draw_unasked: false,
            time_picking: Duration::ZERO,
            title: Title::new(),
            picture_check: PictureCheck::default(),
            sampler_before_lesson: None,
        };
        viewer.controls.show_warnings(&settings.integral.scene.warnings());
        shaders.into_iter().for_each(|shaders| viewer.adopt_shaders(shaders));
        let experiment = arguments.experiment();
        if !experiment.edits.is_empty() {
            (viewer.controls.tab, viewer.controls.lab_page) = (Tab::Lab, LabPage::Barriers);
            viewer.controls.site = experiment.edits[0].site;
        }
        if experiment.breaks_the_frame() || experiment.worst_case {
            viewer.switch_experiment(experiment)?;
        }
        Ok(viewer)
    }

    pub fn wants_to_close(&self) -> bool {
        let is_saving = self.controls.actions.iter().any(|action| matches!(action, Action::Save(_)));
        (!is_saving && self.held_saves.is_empty())
            && (self.closing || (self.exit_when_finished && self.session.is_finished() && !self.lab.is_waiting()))
    }

    pub fn on_event(&mut self, event: WindowEvent) -> Result<()> {
        self.visibility.on_event(&event);
        let context = self.input.egui_ctx();
        let typing = context.text_edit_focused() || egui::Popup::is_any_open(context) || self.controls.is_in_dialog();
        match &event {
            WindowEvent::RedrawRequested => return self.redraw(),
            WindowEvent::DroppedFile(path) => self.controls.actions.push(Action::Open(Request::for_file(path.clone()))),
            // Asked twice, it must go even if the question cannot be seen. Saving loses nothing.
            WindowEvent::CloseRequested if self.controls.is_asking_to_close => {
                self.tolerating(|viewer| viewer.act(Action::SaveAndClose))?
            }
            WindowEvent::CloseRequested => self.close_or_ask(),
            WindowEvent::Resized(_) | WindowEvent::ScaleFactorChanged { .. } => self.screen.stale = true,
            // egui would use Tab to move its focus, so these two are taken before it sees them.
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key: Key::Named(key @ (NamedKey::Tab | NamedKey::Escape)), state, repeat, .. },
                is_synthetic: false,
                ..
            } if !typing => {
                if state.is_pressed() && !repeat {
                    match key {
                        NamedKey::Escape => self.close_or_ask(),
                        _ => self.controls.panel_visible ^= true,
                    }
                    self.repaint_at = Some(Instant::now());
                }
                return Ok(());
            }
            _ => {}
        }
        if self.input.on_window_event(&self.window, &event).repaint {
            self.repaint_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Asks for the next frame if there is work, and says how long the loop may sleep.
    pub fn before_waiting(&mut self) -> Result<ControlFlow> {
        self.poll_lab();
        if std::mem::take(&mut self.must_draw_unasked) {
            self.redraw()?;
        }
        let now = Instant::now();
        if self.is_changing() || !self.controls.actions.is_empty() || !self.held_saves.is_empty() {
            self.repaint_at = Some(now);
        } else if self.controls.loading.is_some() || self.controls.export.is_some() {
            self.repaint_at.get_or_insert(now + POLL_INTERVAL);
        }
        let polling = (self.lab.is_waiting() || self.shader_folder.is_some()).then(|| now + POLL_INTERVAL);
        let due = [self.repaint_at, self.moving_until, polling].into_iter().flatten().min();
        let busy = self.session.is_busy();
        if !busy && due.is_none_or(|due| due > now) {
            return Ok(due.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
        }
        if !self.visibility.is_covered() {
            if self.screen.swapchain.is_some() || self.screen.stale {
                self.window.request_redraw();
            }
            let hidden_at = self.visibility.await_redraw();
            if now < hidden_at {
                return Ok(ControlFlow::WaitUntil(hidden_at));
            }
        }
        // Nobody sees the window, but its picture should go on converging, and be drawn when somebody does.
        self.repaint_at = Some(now);
        self.follow_controls(self.wanted_settings().clone())?;
        self.moving_until = None;
        self.session.set_moving(false)?;
        let polling = polling.or((self.is_changing() || self.controls.loading.is_some()).then(|| now + POLL_INTERVAL));
        if !self.session.is_busy() {
            return Ok(polling.or(self.visibility.next_try()).map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
        }
        self.session.advance()?;
        self.title.update(&self.window, &self.session, self.is_changing());
        Ok(ControlFlow::Poll)
    }

    /// For want of memory it frees the caches and tries again. If that fails too, the mean goes on unseen.
    fn refresh_screen(&mut self) -> Result<()> {
        use ash::vk::Result as Code;
        let is_out_of_memory = |error: &anyhow::Error| {
            matches!(error.downcast_ref(), Some(&(Code::ERROR_OUT_OF_DEVICE_MEMORY | Code::ERROR_OUT_OF_HOST_MEMORY)))
        };
        match self.screen.refresh() {
            Err(error) if is_out_of_memory(&error) => self.session.free_caches()?,
            other => return other,
        }
        match self.screen.refresh() {
            Err(error) if is_out_of_memory(&error) => {
                self.controls.complain(format!("{error:#}"));
                std::thread::sleep(POLL_INTERVAL);
                self.repaint_at = Some(Instant::now());
                Ok(())
            }
            other => other,
        }
    }

    fn redraw(&mut self) -> Result<()> {
        self.refresh_screen()?;
        let Some(size) = self.screen.size() else { return Ok(()) };
        let mut settings = self.wanted_settings().clone();
        let figures_shown = self.figures();
        self.controls.free_shares = free_shares(&self.window);

        let context = self.input.egui_ctx().clone();
        let mut input = self.input.take_egui_input(&self.window);
        input.time = input.time.map(|time| time - self.time_picking.as_secs_f64());
        let mut output = context.run_ui(input, |ui| {
            navigation::steer(ui, &mut settings, &mut self.controls);
            panel::show(ui, &mut settings, &mut self.controls, &self.session, &self.lab);
        });
        if let (Some(list), Some(tree)) = (&self.widget_list, output.platform_output.accesskit_update.take()) {
            list.write(&tree, output.pixels_per_point)?;
        }
        self.input.handle_platform_output(&self.window, output.platform_output);
        let delay = output.viewport_output.get(&egui::ViewportId::ROOT).map(|viewport| viewport.repaint_delay);
        self.repaint_at = delay.and_then(|delay| Instant::now().checked_add(delay));
        self.painter.set(
            context.tessellate(output.shapes, output.pixels_per_point),
            output.textures_delta,
            output.pixels_per_point,
        );
        self.follow_controls(settings)?;
        // By itself, so that a size which the device cannot take is refused once, and holds nothing else up.
        if std::mem::replace(&mut self.window_size, size) != size {
            self.resize(size)?;
        }
        self.tolerating(Self::follow_lab)?;
        self.follow_motion(context.input(|input| input.pointer.any_down()))?;

        let Some(swapchain) = &self.screen.swapchain else { return Ok(()) };
        let start = Instant::now();
        let outcome = self.session.draw((swapchain, &mut |cmd, in_flight| {
            // Only now is a present certain. After this call, Wayland sends no redraw until it has come.
            self.window.pre_present_notify();
            self.painter.record(cmd, in_flight, swapchain)
        }))?;
        self.screen.stale = outcome.swapchain_is_stale;
        self.must_draw_unasked = outcome.submitted && outcome.swapchain_is_stale;
        self.visibility.after_frame(&outcome, start.elapsed());
        // The panel was laid out before this frame, so it takes one more to show the final figures.
        if !outcome.submitted || outcome.swapchain_is_stale || figures_shown != self.figures() {
            self.repaint_at = Some(Instant::now());
        }
        self.title.update(&self.window, &self.session, self.is_changing());
        self.tolerating(Self::check_picture)
    }

    /// Enough of the session's state to tell whether the panel is up to date.
    fn figures(&self) -> (Progress, usize, bool, Option<Magnified>) {
        let renderer = self.session.renderer();
        (
            renderer.progress(),
            renderer.noise_readings().len(),
            self.session.is_busy(),
            self.session.magnified().cloned(),
        )
    }
}

fn free_shares(window: &Window) -> DVec2 {
    panel::free_shares(<[f64; 2]>::from(window.inner_size().to_logical::<f64>(window.scale_factor())).into())
}
