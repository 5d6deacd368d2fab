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
        let arguments = ["-displayfd", "1", "-noreset", "-screen", "0", "2000x1200x24"];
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
        let _ = std::fs::remove_file(self.folder.path("widgets.json"));
        let log = std::fs::File::create(self.folder.path("window.log")).unwrap();
        let mut command = self.on_display(command);
        let process = Running::start(
            command.env("MEANLIGHT_WIDGETS", "widgets.json").stdout(log.try_clone().unwrap()).stderr(log),
        );
        let mut window = Window { desktop: self, id: String::new(), process };
        window.id = eventually("the window", || {
            assert!(window.process.0.try_wait().unwrap().is_none(), "{}", window.log());
            let found = self.tool("xdotool search --onlyvisible --name '(meanlight|minimal) -'").stdout;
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

/// As the program lists them.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Widget {
    role: String,
    label: String,
    /// Left, top, right and bottom, in pixels.
    corners: [i32; 4],
}

impl Widget {
    /// The point that is this share of the way across it.
    pub fn at(&self, share: f64) -> [i32; 2] {
        let [left, top, right, bottom] = self.corners;
        [left + (share * f64::from(right - left)) as i32, (top + bottom) / 2]
    }

    pub fn centre(&self) -> [i32; 2] {
        self.at(0.5)
    }

    fn is_text(&self) -> bool {
        ["Label", "TextRun"].contains(&self.role.as_str())
    }
}

pub struct Window<'a> {
    desktop: &'a Desktop,
    id: String,
    pub process: Running,
}

impl Drop for Window<'_> {
    /// A failure in CI cannot be looked at, so this says what the window showed.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let widgets = self.widgets().unwrap_or_default();
            let labels: Vec<_> = widgets.iter().map(|widget| &widget.label).filter(|label| !label.is_empty()).collect();
            let (exit, title, log) = (self.process.0.try_wait(), self.title(), self.log());
            println!("exit: {exit:?}\ntitle: {}\nwidgets: {labels:?}\nlog:\n{log}", title.trim());
        }
    }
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

    fn widgets(&self) -> Option<Vec<Widget>> {
        // It may be half written.
        serde_json::from_slice(&std::fs::read(self.desktop.folder.path("widgets.json")).ok()?).ok()
    }

    pub fn shows(&self, text: &str) -> bool {
        eventually("the list of widgets", || self.widgets()).iter().any(|widget| widget.label.contains(text))
    }

    /// Waits for the button, tab or other control with this label.
    #[track_caller]
    pub fn widget(&self, label: &str) -> Widget {
        eventually(label, || self.find(label))
    }

    fn find(&self, label: &str) -> Option<Widget> {
        let is_it = |widget: &Widget| widget.label == label && !widget.is_text() && widget.role != "ComboBox";
        self.widgets()?.into_iter().find(is_it)
    }

    /// Waits for the first control to the right of this text.
    #[track_caller]
    pub fn beside(&self, text: &str) -> Widget {
        eventually(text, || {
            let widgets = self.widgets()?;
            let [x, y] = widgets.iter().find(|widget| widget.role == "Label" && widget.label == text)?.at(1.0);
            let is_beside =
                |widget: &Widget| widget.corners[0] >= x && (widget.centre()[1] - y).abs() < 5 && !widget.is_text();
            widgets
                .into_iter()
                .filter(|widget| is_beside(widget) && widget.role != "Unknown")
                .min_by_key(|widget| widget.corners[0])
        })
    }

    #[track_caller]
    pub fn press(&self, label: &str) {
        self.click(self.widget(label).centre());
    }

    /// Opens the list beside a text, and takes one of its entries.
    #[track_caller]
    pub fn choose(&self, text: &str, entry: &str) {
        // Clicks that pile up while the window compiles a shader reach egui in one frame, where one may be lost.
        eventually(entry, || {
            self.click(self.beside(text).centre());
            (0..200).find_map(|_| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                self.find(entry)
            })
        });
        self.press(entry);
    }

    /// Drags the slider beside a text to this share of its length.
    #[track_caller]
    pub fn slide(&self, text: &str, share: f64) {
        let slider = self.beside(text);
        self.drag(1, slider.at(share + 0.02), slider.at(share));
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

    /// Presses Esc. On a busy machine a test may have traced for so long that the window asks first.
    pub fn close(mut self) -> Ran {
        self.xdo("windowactivate --sync WINDOW key Escape");
        while eventually("the exit", || match self.process.0.try_wait().unwrap() {
            Some(_) => Some(false),
            None => self.widgets()?.iter().any(|widget| widget.label == "Close without saving").then_some(true),
        }) {
            self.press("Close without saving");
        }
        self.await_exit()
    }

    pub fn await_exit(mut self) -> Ran {
        let status = eventually("the exit", || self.process.0.try_wait().unwrap());
        Ran::of(Output { status, stdout: Vec::new(), stderr: self.log().into() })
    }
}
