//! Lists the panel's widgets with their labels and places, for a test that drives the window from outside.

use anyhow::Result;
use egui::accesskit::TreeUpdate;
use serde_json::json;
use std::path::PathBuf;

const VARIABLE: &str = "MEANLIGHT_WIDGETS";

/// The file that the variable names, which gets the list as JSON after each frame.
pub struct WidgetList(PathBuf);

impl WidgetList {
    pub fn if_wanted(context: &egui::Context) -> Option<Self> {
        std::env::var_os(VARIABLE).inspect(|_| context.enable_accesskit()).map(|path| Self(path.into()))
    }

    pub fn write(&self, tree: &TreeUpdate, pixels_per_point: f32) -> Result<()> {
        let widgets = tree.nodes.iter().filter_map(|(_, node)| {
            let bounds = node.bounds()?;
            let corners =
                [bounds.x0, bounds.y0, bounds.x1, bounds.y1].map(|at| (at * f64::from(pixels_per_point)) as i32);
            let label = node.label().filter(|label| !label.is_empty()).or(node.value()).unwrap_or_default();
            Some(json!({"role": format!("{:?}", node.role()), "label": label, "corners": corners}))
        });
        Ok(std::fs::write(&self.0, serde_json::Value::from_iter(widgets).to_string())?)
    }
}
