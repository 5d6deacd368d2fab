//! The `meanlight` command. All of it is in `app/`.

#[allow(unsafe_code)]
fn main() -> std::process::ExitCode {
    // SAFETY: this is the `meanlight` program's entry point, and no other thread has been started.
    unsafe { meanlight::app::main() }
}
