//! Turns settings back into the `meanlight render` line that reproduces a picture.

use crate::files::output::Format;
use crate::files::picture::Picture;
use crate::render::Progress;
use crate::settings::{Look, Pass, Settings};
use glam::DVec3;

/// The arguments, from `render` on, that give this many frames of this many samples. Defaults are left out.
pub(super) fn render_arguments(settings: &Settings, [frames, spp]: [u32; 2], output: &str) -> Vec<String> {
    let Settings { integral, look, schedule: _, passes } = settings;
    let Look { exposure, tonemap, view, backdrop: _, denoise } = look;
    let (picture, plain) = (Picture::of(integral, spp), Settings::new(integral.scene.unedited(), integral.size));
    let (mut flags, defaults) = (picture.flags(), Picture::of(&plain.integral, spp).flags());
    // The plain settings share the size, the pose and a model's light and staging, so those are given in any case.
    let is_shared = |name: &str| {
        [
            "size",
            "scene-index",
            "variant",
            "animation",
            "time",
            "floor",
            "floor-height",
            "light-strength",
            "emission-strength",
        ]
        .contains(&name)
            || (name.starts_with("env") && picture.env.is_some())
    };
    flags.retain(|flag| is_shared(flag.0) || !defaults.contains(flag));
    flags.extend(picture.env.iter().map(|environment| ("env", environment.to_string())));
    flags.extend(settings.backdrop().map(|backdrop| ("background", backdrop.to_string())));
    // `--eye` or `--target` alone would also set the camera upright.
    if integral.camera.up != DVec3::Y
        && flags.iter().all(|flag| flag.0 != "up")
        && integral.camera != plain.integral.camera
    {
        flags.extend(defaults.into_iter().filter(|flag| flag.0 == "up"));
    }
    let allowed = integral.scene.as_model().into_iter().flat_map(|scene| scene.model().asset().allowed_folders());
    flags.extend(allowed.map(|folder| ("allow-dir", folder.display().to_string())));

    flags.extend([("frames", frames.to_string()), ("spp", spp.to_string()), ("exposure", exposure.to_string())]);
    flags.extend((*tonemap != plain.look.tonemap).then(|| ("tonemap", tonemap.to_string())));
    flags.extend((*view != plain.look.view).then(|| ("view", view.to_string())));
    flags.extend(denoise.then(|| ("denoise", String::new())));
    let passes: Vec<_> = passes.iter().map(Pass::to_string).collect();
    let has_room = Format::of(output.as_ref()).is_ok_and(|format| format == Format::Exr);
    flags.extend((has_room && !passes.is_empty()).then(|| ("passes", passes.join(","))));
    flags.push(("output", output.to_owned()));

    // With `=`, a value that starts with a dash cannot pass for a flag.
    let words = flags.into_iter().flat_map(|(name, value)| match value.chars().next() {
        None => vec![format!("--{name}")],
        Some('-') => vec![format!("--{name}={value}")],
        Some(_) => vec![format!("--{name}"), value],
    });
    ["render".to_owned(), integral.scene.provenance().to_string()].into_iter().chain(words).collect()
}

/// The whole command for the frame that is shown: see [`quoted`].
pub fn render_command(settings: &Settings, shown: Progress, output: &str) -> Option<String> {
    let spp = shown.even_spp();
    quoted(&render_arguments(settings, [shown.samples.max(1) / spp, spp], output))
}

/// `None` if a name holds a sign that no quoting makes safe to paste into a terminal.
pub fn quoted(arguments: &[String]) -> Option<String> {
    super::shell::join(arguments).map(|words| format!("meanlight {words}"))
}
