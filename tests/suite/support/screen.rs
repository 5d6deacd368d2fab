//! The tests' side of the emulated swapchain: see `tests/faulty_loader/screen.rs`.

use super::desktop::{Desktop, Window};
use super::program::eventually;
use image::RgbImage;
use std::time::SystemTime;

pub struct Screen<'a>(pub &'a Desktop);

/// What the screen has seen over some time.
#[derive(Debug)]
pub struct Pace {
    pub frames_a_second: f64,
    /// The share of the time that the GPU spent in the trace.
    pub tracing: f64,
    /// From one new picture on the screen to the next.
    pub longest_gap_ms: f64,
}

impl<'a> Screen<'a> {
    pub fn open(&self, arguments: &str) -> Window<'a> {
        let mut command = self.0.folder.faulty(arguments);
        command.env("SCREEN", self.0.folder.path("")).env("__GL_SHADER_DISK_CACHE", "0");
        self.0.open_command(command)
    }

    pub fn picture(&self) -> RgbImage {
        let request = self.0.folder.write("look", "");
        eventually("the screen's picture", || (!request.exists()).then_some(()));
        let file = self.0.folder.read("screen.ppm");
        let (header, pixels) = file.split_at(file.iter().position(|&byte| byte == b'\n').unwrap() + 1);
        let side = |index| str::from_utf8(header).unwrap().split(' ').nth(index).unwrap().parse().unwrap();
        RgbImage::from_raw(side(1), side(2), pixels.to_vec()).unwrap()
    }

    pub fn during(&self, action: impl FnOnce()) -> Pace {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        let start = now();
        action();
        let (end, events) = (now(), String::from_utf8(self.0.folder.read("events")).unwrap());
        let (mut flips, mut traced) = (vec![start], 0.0);
        for line in events.lines() {
            let words: Vec<_> = line.split(' ').collect();
            match (words[0].parse().unwrap(), &words[1..]) {
                (time, _) if !(start..end).contains(&time) => {}
                (time, ["flip"]) => flips.push(time),
                (_, ["traced", seconds]) => traced += seconds.parse::<f64>().unwrap(),
                _ => {}
            }
        }
        let frames_a_second = (flips.len() - 1) as f64 / (end - start);
        flips.push(end);
        let longest_gap = flips.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        Pace { frames_a_second, tracing: traced / (end - start), longest_gap_ms: 1e3 * longest_gap }
    }
}
