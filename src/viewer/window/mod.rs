//! The open window: takes events, runs the panel, and draws a frame whenever there is something new.

mod actions;
mod title;

use super::controls::{Action, Controls};
use super::loader::Request;
use super::painter::Painter;
use super::screen::Screen;
use super::{navigation, panel, theme};
use crate::cli::{DEFAULT_SIZE, WindowArgs};
use crate::gpu::Instance;
use crate::lab::Live;
use crate::scene::Environment;
use crate::settings::Sampler;
use crate::{Renderer, Settings, note};
use anyhow::Result;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use title::Title;
use winit::dpi::{LogicalSize, PhysicalSize};
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::keyboard::{Key, NamedKey};

/// The picture counts as moving for this long after a restart.
const SETTLE: Duration = Duration::from_millis(200);
/// A window that has not been asked to draw for this long is hidden.
const HIDDEN_AFTER: Duration = Duration::from_millis(250);
/// How often to look whether a background job has finished.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Viewer {
    // First, because dropping it waits for the work that uses the painter and the swapchain.
    renderer: Renderer,
    painter: Painter,
    lab: Live,
    input: egui_winit::State,
    controls: Controls,
    screen: Screen,
    /// What a model that is opened from the window is given: folders, and the environment last chosen.
    granted: Vec<PathBuf>,
    environment: Option<Arc<Environment>>,
    exit_when_finished: bool,
    closing: bool,
    moving_until: Option<Instant>,
    /// When egui wants to be run again, for an animation or a tooltip.
    repaint_at: Option<Instant>,
    /// Set while a requested redraw has not come.
    redraw_asked: Option<Instant>,
    title: Title,
    /// The sampler to go back to when a lesson ends.
    sampler_before_lesson: Option<Sampler>,
}

impl Viewer {
    pub fn new(
        event_loop: &ActiveEventLoop,
        instance: &Arc<Instance>,
        arguments: &WindowArgs,
        mut settings: Settings,
    ) -> Result<Self> {
        let size = match arguments.picture.size {
            Some([width, height]) => PhysicalSize::new(width, height).into(),
            None => LogicalSize::new(DEFAULT_SIZE[0], DEFAULT_SIZE[1]).into(),
        };
        let screen = Screen::open(event_loop, instance, arguments.device.device.as_deref(), size)?;
        note!("Rendering on {}", screen.gpu.adapter.name);
        settings.integral.size = screen.size().unwrap_or(settings.integral.size);
        let mut renderer = Renderer::new(&screen.gpu, settings)?;
        renderer.make_interactive()?;
        if arguments.picture.exposure.is_none() {
            renderer.expose_readably()?;
        }
        let settings = renderer.settings().clone();

        let context = egui::Context::default();
        theme::install(&context);
        let (window, now) = (&screen.window, Instant::now());
        let scale = Some(window.scale_factor() as f32);
        let mut viewer = Self {
            renderer,
            lab: Live::default(),
            painter: Painter::new(&screen.gpu),
            input: egui_winit::State::new(context, egui::ViewportId::ROOT, window, scale, None, Some(2048)),
            granted: arguments.picture.allow_dir.clone(),
            environment: settings
                .integral
                .scene
                .as_model()
                .map(|scene| scene.environment.clone())
                .filter(|_| arguments.picture.env.is_some()),
            controls: Controls::new(settings, !arguments.no_panel),
            screen,
            exit_when_finished: arguments.exit,
            closing: false,
            moving_until: None,
            repaint_at: Some(now),
            redraw_asked: None,
            title: Title::new(),
            sampler_before_lesson: None,
        };
        if viewer.controls.settings.integral.scene.as_model().is_some() {
            // On a slow device, a draft comes before the first full picture.
            viewer.moving_until = Some(now + SETTLE);
        }
        if arguments.fault.is_some() {
            viewer.act(Action::Lesson(arguments.fault))?;
        }
        Ok(viewer)
    }

    pub fn wants_to_close(&self) -> bool {
        self.closing || (self.exit_when_finished && self.renderer.is_finished() && !self.lab.is_waiting())
    }

    pub fn on_event(&mut self, event: WindowEvent) -> Result<()> {
        let context = self.input.egui_ctx();
        let typing = context.text_edit_focused() || egui::Popup::is_any_open(context) || self.controls.is_browsing();
        match &event {
            WindowEvent::RedrawRequested => return self.redraw(),
            WindowEvent::DroppedFile(path) => self.controls.actions.push(Action::Open(Request::for_file(path.clone()))),
            WindowEvent::CloseRequested => self.closing = true,
            WindowEvent::Resized(_) | WindowEvent::ScaleFactorChanged { .. } => self.screen.stale = true,
            // egui would use Tab to move its focus, so these two are taken before it sees them.
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key: Key::Named(key @ (NamedKey::Tab | NamedKey::Escape)), state, repeat, .. },
                is_synthetic: false,
                ..
            } if !typing => {
                if state.is_pressed() && !repeat {
                    self.closing = *key == NamedKey::Escape;
                    self.controls.panel_visible ^= *key == NamedKey::Tab;
                    self.repaint_at = Some(Instant::now());
                }
                return Ok(());
            }
            _ => {}
        }
        if self.input.on_window_event(&self.screen.window, &event).repaint {
            self.repaint_at = Some(Instant::now());
        }
        Ok(())
    }

    /// Asks for the next frame if there is work, and says how long the loop may sleep.
    pub fn before_waiting(&mut self) -> Result<ControlFlow> {
        let now = Instant::now();
        if self.lab.poll(&self.renderer) {
            self.repaint_at = Some(now);
        }
        if self.controls.loading.is_some() {
            self.repaint_at.get_or_insert(now + POLL_INTERVAL);
        }
        let polling = self.lab.is_waiting().then(|| now + POLL_INTERVAL);
        let due = [self.repaint_at, self.moving_until, polling].into_iter().flatten().min();
        let busy = self.renderer.is_busy();
        if !busy && due.is_none_or(|due| due > now) {
            return Ok(due.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
        }
        let hidden_at = *self.redraw_asked.get_or_insert(now) + HIDDEN_AFTER;
        if self.screen.swapchain.is_some() || self.screen.stale {
            self.screen.window.request_redraw();
        }
        if now < hidden_at {
            return Ok(ControlFlow::WaitUntil(hidden_at));
        }
        // A hidden window gets no redraws, but its picture should go on converging.
        self.moving_until = None;
        self.renderer.set_moving(false);
        if !self.renderer.is_busy() {
            return Ok(ControlFlow::Wait);
        }
        self.renderer.advance()?;
        self.title.update(&self.screen.window, &self.renderer);
        Ok(ControlFlow::Poll)
    }

    fn redraw(&mut self) -> Result<()> {
        self.screen.refresh()?;
        let Some(size) = self.screen.size() else { return Ok(()) };
        self.controls.settings.integral.size = size;

        let context = self.input.egui_ctx().clone();
        let output = context.run_ui(self.input.take_egui_input(&self.screen.window), |ui| {
            navigation::steer(ui, &mut self.controls);
            panel::show(ui, &mut self.controls, &self.renderer, &self.lab);
        });
        self.input.handle_platform_output(&self.screen.window, output.platform_output);
        let delay = output.viewport_output.get(&egui::ViewportId::ROOT).map(|viewport| viewport.repaint_delay);
        self.repaint_at = delay.and_then(|delay| Instant::now().checked_add(delay));
        self.painter.set(
            context.tessellate(output.shapes, output.pixels_per_point),
            output.textures_delta,
            output.pixels_per_point,
        );
        self.follow_controls()?;

        let Some(swapchain) = &self.screen.swapchain else { return Ok(()) };
        let outcome = self.renderer.draw(swapchain, &mut |cmd, slot| {
            // Only now is a present certain. After this call, Wayland sends no redraw until it has come.
            self.screen.window.pre_present_notify();
            self.painter.record(cmd, slot, swapchain)
        })?;
        self.screen.stale = outcome.swapchain_is_stale;
        if outcome.submitted {
            self.redraw_asked = None;
        }
        // The panel was laid out before this frame, so it takes one more to show the final figures.
        if !outcome.submitted
            || outcome.swapchain_is_stale
            || self.controls.figures_shown != Some(panel::figures(&self.renderer))
        {
            self.repaint_at = Some(Instant::now());
        }
        self.title.update(&self.screen.window, &self.renderer);
        Ok(())
    }
}
