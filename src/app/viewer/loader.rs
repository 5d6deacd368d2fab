//! Opens a model or an environment on another thread, so that the window stays alive meanwhile.

use crate::scene::{Environment, Scene};
use anyhow::{Result, anyhow};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

#[derive(Clone)]
pub enum Request {
    Scene(PathBuf),
    Environment(PathBuf),
}

impl Request {
    /// For a file that was dropped or chosen.
    pub fn for_file(path: PathBuf) -> Self {
        if has_ending(&path, ENVIRONMENT_ENDINGS) { Self::Environment(path) } else { Self::Scene(path) }
    }
}

pub const MODEL_ENDINGS: [&str; 2] = ["gltf", "glb"];
pub const ENVIRONMENT_ENDINGS: [&str; 2] = ["hdr", "exr"];

pub fn has_ending(path: &Path, endings: [&str; 2]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

pub enum Loaded {
    Scene(Scene),
    Environment(Arc<Environment>),
}

enum News {
    Activity(&'static str),
    Done(Result<Loaded>),
}

/// Dropping it abandons the load.
pub struct Loading {
    pub name: String,
    pub activity: &'static str,
    /// How many activities have begun.
    pub steps: u32,
    news: mpsc::Receiver<News>,
}

impl Loading {
    /// A model is put in `environment`, if the user has chosen one.
    pub fn start(request: Request, allowed_folders: Vec<PathBuf>, environment: Option<Arc<Environment>>) -> Self {
        let (Request::Scene(path) | Request::Environment(path)) = &request;
        let name = crate::text::printable(&file_name(path));
        let (sender, news) = mpsc::channel();
        // Nobody may be listening any more, and that is fine.
        std::thread::spawn(move || {
            let loaded = match request {
                Request::Scene(path) => Scene::open_with(&path, &allowed_folders, environment, &|activity| {
                    drop(sender.send(News::Activity(activity)))
                })
                .map(Loaded::Scene),
                Request::Environment(path) => Environment::open(&path).map(Arc::new).map(Loaded::Environment),
            };
            let _ = sender.send(News::Done(loaded));
        });
        Self { name, activity: "Reading the file", steps: 0, news }
    }

    /// The result, once there is one.
    pub fn poll(&mut self) -> Option<Result<Loaded>> {
        loop {
            match self.news.try_recv() {
                Ok(News::Activity(activity)) => (self.activity, self.steps) = (activity, self.steps + 1),
                Ok(News::Done(result)) => return Some(result),
                Err(mpsc::TryRecvError::Empty) => return None,
                Err(mpsc::TryRecvError::Disconnected) => return Some(Err(anyhow!("cannot open {}", self.name))),
            }
        }
    }
}

pub fn file_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().display().to_string()
}
