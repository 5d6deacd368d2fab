//! Draws recorded frames as an SVG: time runs down the page, with a lane for each image.

use super::events::{Call, Change, Dependency, Event, SemaphoreUse, Transition, flags};

const LANES: [&str; 4] = ["mean A", "mean B", "display", "blit target"];
const LANE_WIDTH: usize = 190;
const LEFT: usize = 180;
const WIDTH: usize = LEFT + LANES.len() * LANE_WIDTH + 10;
const LINE: usize = 13;
const STYLE: &str = "text{font:10px sans-serif;fill:#222}.step{font-size:12px}.head{font-size:13px;font-weight:bold}\
    .read{fill:#cfe4ff}.write{fill:#ffd9a0}.barrier{fill:#f2f2f2;stroke:#555}.host{fill:#e3f3e1}\
    .removed rect{fill:#fff;stroke:#d22;stroke-dasharray:4 3}.removed text{fill:#d22;text-decoration:line-through}\
    .added rect{stroke:#d22;stroke-width:2}";

/// A box: its first and last lane, its style, and its lines of text.
type Cell = ([usize; 2], &'static str, Vec<String>);

pub fn svg(frames: &[&[Event]], caption: &str) -> String {
    let mut body = text(10, 18, "step", "start", caption);
    let mut y = if caption.is_empty() { 10 } else { 34 };
    for (number, frame) in (1..).zip(frames) {
        body += &text(10, y + 16, "head", "start", &format!("Frame {number}"));
        let (top, mut rows, mut sets) = (y + 24, String::new(), [0, 0]);
        y = top + 4;
        for event in *frame {
            if let Call::BindSets(names) = &event.call {
                let read = usize::from(names[0].ends_with("B to A"));
                sets = [if event.change == Change::Added { sets[0] } else { read }, read];
            }
            let rebound = matches!(event.call, Call::Dispatch { .. }) && sets[0] != sets[1];
            let takes = if rebound {
                vec![(sets[0], Change::Removed), (sets[1], Change::Added)]
            } else {
                vec![(sets[1], event.change)]
            };
            for (read, change) in takes {
                y += row(&mut rows, y, &event.numbered_step(), change, &cells(&event.call, read));
            }
        }
        for (lane, name) in LANES.into_iter().enumerate() {
            let x = LEFT + lane * LANE_WIDTH + LANE_WIDTH / 2;
            body += &text(x, top - 8, "head", "middle", name);
            body += &format!("<path d=\"M{x} {top}V{y}\" stroke=\"#bbb\"/>\n");
        }
        body += &rows;
        y += 10;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{y}\" viewBox=\"0 0 {WIDTH} {y}\">\n\
         <title>Two frames of meanlight</title>\n<style>{STYLE}</style>\n\
         <rect width=\"{WIDTH}\" height=\"{y}\" fill=\"#fff\"/>\n{body}</svg>\n"
    )
}

/// What a call does to each lane. `read` is the mean that the bound set reads. Swapchain indices are
/// left out, as they differ from run to run.
fn cells(call: &Call, read: usize) -> Vec<Cell> {
    let one = |lane, style, words: &str| ([lane, lane], style, vec![words.to_owned()]);
    let semaphore = |verb: &str, name: &str, used: &Option<SemaphoreUse>| {
        used.as_ref().map(|used| format!(", {verb} semaphore \"{name}\" at {}", flags(used.stage))).unwrap_or_default()
    };
    match call {
        Call::WaitIdle => vec![([0, 3], "host", vec!["the CPU waits until the device has nothing left to do".into()])],
        Call::WaitForFence(_) => {
            vec![([0, 3], "host", vec!["the CPU waits for the fence of the frame before last".into()])]
        }
        Call::Acquire { .. } => vec![one(3, "host", "will signal semaphore \"acquired\"")],
        Call::Dispatch { samples: Some([_, 0]), .. } => vec![one(1 - read, "write", "write")],
        Call::Dispatch { samples: Some(_), .. } => vec![one(read, "read", "read"), one(1 - read, "write", "write")],
        Call::Dispatch { samples: None, .. } => vec![one(read, "read", "read"), one(2, "write", "write")],
        Call::Barrier(entries) => entries.iter().map(barrier_cell).collect(),
        Call::Swap => vec![([0, 1], "host", vec!["bind the other set from now on".into()])],
        Call::Blit { .. } => vec![one(2, "read", "read"), one(3, "write", "write")],
        Call::Render { .. } => vec![one(3, "write", "read and write")],
        Call::Submit { wait, signal, .. } => {
            let words = format!(
                "signal the fence when done{}{}",
                semaphore("wait for", "acquired", wait),
                semaphore("signal", "drawn", signal)
            );
            vec![([0, 3], "host", vec![words])]
        }
        Call::Present { .. } => vec![one(3, "read", "the screen reads, after \"drawn\"")],
        Call::Begin(_) | Call::BindPipeline(_) | Call::BindSets(_) | Call::ResetFence(_) => Vec::new(),
    }
}

fn barrier_cell(dependency: &Dependency) -> Cell {
    let short = |name: String| {
        let noise = ["SHADER_STORAGE_", "_SHADER", "_OPTIMAL", "_KHR", "_ATTACHMENT"];
        noise
            .into_iter()
            .fold(name, |name, part| name.replace(part, ""))
            .replace("COLOR_READ", "READ")
            .replace("COLOR_WRITE", "WRITE")
    };
    let mut lines = vec![
        format!("src {}: {}", short(flags(dependency.src_stage)), short(flags(dependency.src_access))),
        format!("dst {}: {}", short(flags(dependency.dst_stage)), short(flags(dependency.dst_access))),
    ];
    // A barrier on all memory is there for the two means.
    let Some(Transition { image, old_layout, new_layout, .. }) = &dependency.image else {
        return ([0, 1], "barrier", lines);
    };
    lines.push(short(format!("{old_layout:?} → {new_layout:?}")));
    let lane = LANES[..3].iter().position(|name| image == name).unwrap_or(3);
    ([lane, lane], "barrier", lines)
}

/// Appends one row, and returns its height.
fn row(out: &mut String, y: usize, step: &str, change: Change, cells: &[Cell]) -> usize {
    let Some(lines) = cells.iter().map(|cell| cell.2.len()).max() else { return 0 };
    let height = lines * LINE + 7;
    *out += match change {
        Change::None => "<g>\n",
        Change::Removed => "<g class=\"removed\">\n",
        Change::Added => "<g class=\"added\">\n",
    };
    *out += &text(20, y + height / 2 + 4, "step", "start", step);
    for ([first, last], style, words) in cells {
        let (x, width) = (LEFT + first * LANE_WIDTH + 3, (last - first + 1) * LANE_WIDTH - 6);
        *out +=
            &format!("<rect class=\"{style}\" x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"3\"/>\n");
        for (line, words) in (1..).zip(words) {
            *out += &text(x + width / 2, y + line * LINE + 1, "", "middle", words);
        }
    }
    *out += "</g>\n";
    height + 5
}

fn text(x: usize, y: usize, class: &str, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text class=\"{class}\" x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\">{words}</text>\n")
}
