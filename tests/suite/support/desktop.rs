//! A private X server with a window manager, and meanlight's real window on it.

use super::program::{Folder, Ran, eventually, run, within_one_level};
use image::RgbImage;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};

/// A child process that goes when the test does.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}; run scripts/test: {error}")))
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: a plain system call, on a child that has not been waited for.
        unsafe { libc::kill(self.0.id() as i32, signal) };
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

pub struct Desktop {
    pub folder: Folder,
    display: String,
    _manager: Running,
    server: Running,
}

impl Desktop {
    pub fn new() -> Self {
        let folder = Folder::new();
        let arguments = ["-displayfd", "1", "-noreset", "-screen", "0", "1400x1000x24"];
        let mut server =
            Running::start(folder.program("Xvfb").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()));
        let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
        let mut openbox = folder.program("openbox");
        let manager = Running::start(openbox.env("DISPLAY", &display).stdout(Stdio::null()).stderr(Stdio::null()));
        let desktop = Self { folder, display, _manager: manager, server };
        eventually("the window manager", || {
            Some(()).filter(|()| desktop.tool("xdotool get_num_desktops").status.success())
        });
        desktop
    }

    pub fn tool(&self, line: &str) -> Output {
        let words = shlex::split(line).unwrap();
        self.folder.program(&words[0]).args(&words[1..]).env("DISPLAY", &self.display).output().unwrap()
    }

    pub fn on_display(&self, mut command: Command) -> Command {
        command.env("DISPLAY", &self.display);
        if command.get_envs().all(|(name, _)| name != "WINIT_X11_SCALE_FACTOR") {
            command.env("WINIT_X11_SCALE_FACTOR", "1");
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut self.on_display(self.folder.command(arguments)))
    }

    /// Opens the window, under validation.
    pub fn open(&self, arguments: &str) -> Window<'_> {
        self.open_command(self.folder.command(&format!("{arguments} --validate")))
    }

    pub fn open_command(&self, command: Command) -> Window<'_> {
        let log = std::fs::File::create(self.folder.path("window.log")).unwrap();
        let process = Running::start(self.on_display(command).stderr(log));
        let mut window = Window { desktop: self, id: String::new(), process };
        window.id = eventually("the window", || {
            assert!(window.process.0.try_wait().unwrap().is_none(), "{}", window.log());
            let found = self.tool("xdotool search --onlyvisible --name 'meanlight -'").stdout;
            String::from_utf8(found).unwrap().lines().next().map(str::to_owned)
        });
        window.xdo("windowactivate --sync WINDOW");
        window.settle();
        window
    }

    /// What `render` makes of these arguments.
    pub fn rendered(&self, arguments: &str) -> RgbImage {
        self.folder.run(&format!("render {arguments} -o expected.png")).exits(0);
        self.folder.png("expected.png")
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // Asked politely, the server removes its lock file and socket.
        self.server.signal(libc::SIGTERM);
        let _ = self.server.0.wait();
    }
}

pub struct Window<'a> {
    desktop: &'a Desktop,
    id: String,
    pub process: Running,
}

impl Window<'_> {
    /// Runs xdotool. `WINDOW` stands for this window.
    pub fn xdo(&self, line: &str) -> String {
        String::from_utf8(self.desktop.tool(&format!("xdotool {}", line.replace("WINDOW", &self.id))).stdout).unwrap()
    }

    /// Lets egui see the pointer or the button before the next thing happens: waits until the program
    /// sleeps or has had the CPU for a few frames. That holds on a busy machine too, as a fixed time would not.
    pub fn settle(&self) {
        let (start, mut polls_asleep) = (self.cpu_ticks(), 0);
        eventually("the window to settle", || {
            let threads = std::fs::read_dir(format!("/proc/{}/task", self.process.0.id())).unwrap().flatten();
            let mut states = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
            polls_asleep = if states.any(|state| state.contains(") R ")) { 0 } else { polls_asleep + 1 };
            (polls_asleep >= 5 || self.cpu_ticks() >= start + 60).then_some(())
        });
    }

    /// Hundredths of a second.
    pub fn cpu_ticks(&self) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.0.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    pub fn point(&self, [x, y]: [i32; 2]) {
        self.xdo(&format!("mousemove --window WINDOW {x} {y}"));
        self.settle();
    }

    pub fn click(&self, at: [i32; 2]) {
        self.point(at);
        self.xdo("click 1");
        self.settle();
    }

    pub fn key(&self, key: &str) {
        self.xdo(&format!("key {key}"));
        self.settle();
    }

    /// Presses, moves, and keeps the button down.
    pub fn hold(&self, button: u8, from: [i32; 2], to: [i32; 2]) {
        self.point(from);
        self.xdo(&format!("mousedown {button}"));
        self.settle();
        self.point([(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]);
        self.point(to);
    }

    pub fn drag(&self, button: u8, from: [i32; 2], to: [i32; 2]) {
        self.hold(button, from, to);
        self.xdo(&format!("mouseup {button}"));
        self.settle();
    }

    pub fn title(&self) -> String {
        self.xdo("getwindowname WINDOW")
    }

    #[track_caller]
    pub fn await_title(&self, words: &[&str]) {
        eventually(&format!("{words:?} in the title"), || {
            Some(self.title()).filter(|title| words.iter().all(|word| title.contains(word)))
        });
    }

    pub fn frames(&self) -> u32 {
        self.title().split(' ').nth(2).unwrap().parse().unwrap()
    }

    pub fn screenshot(&self) -> RgbImage {
        let dump = self.desktop.tool(&format!("xwd -silent -nobdrs -id {}", self.id)).stdout;
        let field = |index: usize| u32::from_be_bytes(dump[4 * index..][..4].try_into().unwrap());
        let (start, stride, step) = (field(0) + 12 * field(19), field(12), field(11) / 8);
        RgbImage::from_fn(field(4), field(5), |x, y| {
            let at = (start + y * stride + step * x) as usize;
            image::Rgb([dump[at + 2], dump[at + 1], dump[at]])
        })
    }

    #[track_caller]
    pub fn await_picture(&self, expected: &RgbImage) {
        eventually("the expected picture", || within_one_level(&self.screenshot(), expected).then_some(()));
    }

    /// The same for the part of an 800x450 window that the panel leaves free.
    #[track_caller]
    pub fn await_picture_beside_panel(&self, expected: &RgbImage) {
        let free = |picture: &RgbImage| image::imageops::crop_imm(picture, 290, 165, 280, 150).to_image();
        eventually("the expected picture", || {
            within_one_level(&free(&self.screenshot()), &free(expected)).then_some(())
        });
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.desktop.folder.path("window.log")).unwrap()
    }

    /// Presses Esc.
    pub fn close(mut self) -> Ran {
        self.xdo("windowactivate --sync WINDOW key Escape");
        let status = eventually("the exit", || self.process.0.try_wait().unwrap());
        Ran::of(Output { status, stdout: Vec::new(), stderr: self.log().into() })
    }
}
