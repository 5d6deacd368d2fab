//! `--shaders DIR`.

use crate::support::program::Folder;

#[cfg(not(feature = "live-shaders"))]
#[test]
fn a_build_without_the_feature_says_so() {
    Folder::new().run("render --shaders . -o a.png").exits(1).says("live-shaders");
}

#[cfg(feature = "live-shaders")]
mod with_the_feature {
    use super::Folder;
    use crate::support::desktop::Desktop;
    use crate::support::docs::section;
    use crate::support::largest_difference;
    use crate::support::program::{eventually, run};

    const PICTURE: &str = "--size 160x90 --frames 8 --spp 1";

    /// The worksheet's name for the copy.
    fn copy_shaders(folder: &Folder) {
        let _ = std::fs::remove_dir_all(folder.path("mine"));
        run(folder.program("cp").args(["-r", concat!(env!("CARGO_MANIFEST_DIR"), "/shaders"), "mine"])).exits(0);
    }

    fn line_of(folder: &Folder, file: &str, text: &str) -> String {
        let line = String::from_utf8(folder.read(file)).unwrap().lines().position(|line| line.contains(text));
        format!("{file}:{}", line.unwrap() + 1)
    }

    #[test]
    fn the_worksheets_sky_and_mean_do_what_it_says() {
        let folder = Folder::new();
        let render = |flags: &str| {
            folder.run(&format!("render {PICTURE} {flags} -o a.exr --validate")).exits_clean();
            folder.exr("a.exr")
        };
        let built_in = render("");
        copy_shaders(&folder);
        assert_eq!(largest_difference(&render("--shaders mine"), &built_in), 0.0);
        folder.run("render --resume a.exr --frames 9 -o more.exr").exits(1).says("--shaders");

        folder.follow(&section("docs/worksheet.md", "2."));
        let difference = largest_difference(&render("--shaders mine"), &built_in);
        assert!(difference > 0.0 && difference < 1e-6, "{difference}");
        folder.follow(&section("docs/worksheet.md", "1."));
        assert!(largest_difference(&render("--shaders mine"), &built_in) > 0.5);
    }

    #[test]
    fn an_error_or_a_misfit_gives_its_file_and_line() {
        let folder = Folder::new();
        for (file, old, new, words) in [
            ("mean.glsl", "samples.usable++;", "samples.useful++;", "useful"),
            ("model/ggx.glsl", "\n\n", "\n#error stop here\n", "stop here"),
            ("mean.glsl", "#include \"noise.glsl\"", "#include \"gone.glsl\"", "gone.glsl"),
            ("bindings.glsl", "binding = 1, rgba32f", "binding = 5, rgba32f", "binds nothing at set 0, binding 5"),
            ("bindings.glsl", "binding = 1, rgba32f", "binding = 1, rgba16f", "another type or format"),
            ("bindings.glsl", "local_size_x = 8", "local_size_x = 16", "workgroup"),
            ("model/scene.glsl", "struct Vertex {", "struct Vertex { vec4 more;", "`Vertex` does not fit"),
            (
                "resolve.comp",
                "    float exposure;  // a factor\n    float dark;",
                "    float dark, exposure;",
                "`dark` does not fit",
            ),
            ("resolve.comp", "} resolve;", "float extra; } resolve;", "`extra` does not fit"),
            ("spheres.glsl", "    float sky_strength;", "    float sky_strength, more;", "`more` does not fit"),
        ] {
            copy_shaders(&folder);
            let file = format!("mine/{file}");
            folder.write(&file, String::from_utf8(folder.read(&file)).unwrap().replacen(old, new, 1));
            let place = line_of(&folder, &file, new.trim_matches('\n'));
            folder.run(&format!("render {PICTURE} --shaders mine -o a.png")).exits(1).says(&place).says(words);
        }
        folder.run("render --shaders nowhere -o a.png").exits(1).says("no such folder");
        assert!(!folder.path("a.png").exists());
    }

    #[test]
    fn a_file_saved_on_windows_compiles_alike() {
        let folder = Folder::new();
        copy_shaders(&folder);
        for file in ["mine/trace.comp", "mine/spheres.glsl"] {
            folder.write(
                file,
                format!("\u{FEFF}{}", String::from_utf8(folder.read(file)).unwrap().replace('\n', "\r\n")),
            );
        }
        folder.run(&format!("render {PICTURE} --shaders mine -o a.png")).exits(0);
        folder.run(&format!("render {PICTURE} -o b.png")).exits(0);
        assert!(folder.png("a.png") == folder.png("b.png"));
    }

    #[test]
    fn the_window_follows_a_saved_edit_and_keeps_the_last_good_shader() {
        let desktop = Desktop::new();
        let (folder, picture) = (&desktop.folder, "--size 800x450 --frames 2 --spp 1 --shaders mine");
        copy_shaders(folder);
        let window = desktop.open(picture);
        window.await_picture_beside_panel(&desktop.rendered(picture));
        folder.edit("mine/spheres.glsl", "0.3 + 0.7 *", "0.9 - 0.7 *");
        let edited = desktop.rendered(picture);
        window.await_picture_beside_panel(&edited);

        folder.edit("mine/spheres.glsl", "0.9 - 0.7 *", "0.9 - oops *");
        let place = line_of(folder, "mine/spheres.glsl", "oops");
        eventually("the banner", || window.shows(&place).then_some(()));
        window.key("r");
        window.await_picture_beside_panel(&edited);
        folder.edit("mine/spheres.glsl", "0.9 - oops *", "0.3 + 0.7 *");
        window.await_picture_beside_panel(&desktop.rendered(picture));
        assert!(!window.shows(&place));
        window.close().exits_clean();
    }
}
