//! Turns settings back into the `meanlight render` line that reproduces a picture.

use crate::render::Progress;
use crate::scene::{Camera, ModelScene};
use crate::settings::{Integral, Look, Settings};
use glam::DVec3;

/// Each flag that describes the integral, with its value. Floats print with enough digits to parse back exactly.
pub fn integral_flags(integral: &Integral) -> Vec<(&'static str, String)> {
    // No `..` in these patterns: a new setting does not compile until it is listed.
    let Integral { scene, camera, size, depth, seed, sampler } = integral;
    let Camera { eye, target, up, fov, orthographic, aperture, focus } = camera;
    let triple = |v: &DVec3| format!("{},{},{}", v.x, v.y, v.z);
    let mut flags = vec![
        ("size", format!("{}x{}", size[0], size[1])),
        ("depth", depth.to_string()),
        ("seed", seed.to_string()),
        ("sampler", sampler.to_string()),
        ("eye", triple(eye)),
        ("target", triple(target)),
        ("up", triple(up)),
        orthographic.map_or(("fov", fov.to_string()), |height| ("ortho", height.to_string())),
        ("aperture", aperture.to_string()),
        ("env-strength", scene.sky_strength().to_string()),
    ];
    if let Some(ModelScene { environment, environment_rotation, .. }) = scene.as_model() {
        flags.extend([
            ("env", environment.provenance().to_string()),
            ("env-rotation", environment_rotation.to_string()),
        ]);
    }
    flags.extend(focus.map(|distance| ("focus", distance.to_string())));
    flags.extend(scene.edits().into_iter().map(|edit| ("set", edit)));
    flags
}

/// The arguments, from `render` on, that give this frame of a run. Defaults are left out.
pub fn render_arguments(settings: &Settings, shown: Progress, output: &str) -> Vec<String> {
    let Settings { integral, look: Look { exposure, tonemap, view }, schedule: _, passes: _ } = settings;
    let plain = Settings::new(integral.scene.unedited(), integral.size);
    let defaults = integral_flags(&plain.integral);
    let mut flags = integral_flags(integral);
    // The plain settings share the scene's light, so its flags are always given.
    flags.retain(|flag| {
        flag.0 == "size"
            || (flag.0.starts_with("env") && integral.scene.as_model().is_some())
            || !defaults.contains(flag)
    });
    // `--eye` or `--target` alone would also set the camera upright.
    if integral.camera.up != DVec3::Y
        && flags.iter().all(|flag| flag.0 != "up")
        && integral.camera != plain.integral.camera
    {
        flags.extend(defaults.into_iter().filter(|flag| flag.0 == "up"));
    }
    let granted = integral.scene.as_model().into_iter().flat_map(|scene| scene.model().asset().allowed_folders());
    flags.extend(granted.map(|folder| ("allow-dir", folder.display().to_string())));

    let (samples, spp) = (shown.samples.max(1), shown.even_spp());
    flags.extend([
        ("frames", (samples / spp).to_string()),
        ("spp", spp.to_string()),
        ("exposure", exposure.to_string()),
    ]);
    flags.extend((*tonemap != plain.look.tonemap).then(|| ("tonemap", tonemap.to_string())));
    flags.extend((*view != plain.look.view).then(|| ("view", view.to_string())));
    flags.push(("output", output.to_owned()));

    // With `=`, a value that starts with a dash cannot pass for a flag.
    let words = flags.into_iter().flat_map(|(name, value)| match value.starts_with('-') {
        true => vec![format!("--{name}={value}")],
        false => vec![format!("--{name}"), value],
    });
    ["render".to_owned(), integral.scene.provenance().to_string()].into_iter().chain(words).collect()
}

/// The whole command, quoted for a POSIX shell. `None` if a name holds a control character, which no
/// quoting makes safe to paste into a terminal.
pub fn render_command(settings: &Settings, shown: Progress, output: &str) -> Option<String> {
    let arguments = render_arguments(settings, shown, output);
    let words = shlex::try_join(arguments.iter().map(String::as_str)).ok()?;
    (crate::text::printable(&words) == words).then(|| format!("meanlight {words}"))
}
