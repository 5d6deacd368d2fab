//! A frame that fails after its swap. The suite can fail calls only in another process, which then exits.

use super::renderer::Renderer;
use crate::gpu::{Calls, Gpu, Instance, ValidationLog};
use crate::scene::Scene;
use crate::settings::Settings;
use ash::vk;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

static REAL_LOOK_UP: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();

unsafe extern "system" fn failing_submit(_: vk::Queue, _: u32, _: *const vk::SubmitInfo2, _: vk::Fence) -> vk::Result {
    vk::Result::ERROR_OUT_OF_HOST_MEMORY
}

unsafe extern "system" fn look_up(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: ash passes a C string, and casts the answer back to the type that its name has.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkQueueSubmit2" => std::mem::transmute::<vk::PFN_vkQueueSubmit2, vk::PFN_vkVoidFunction>(failing_submit),
            _ => REAL_LOOK_UP.get().unwrap()(device, name),
        }
    }
}

#[test]
fn a_renderer_goes_on_after_a_failed_frame_and_loses_no_sample() {
    let log = ValidationLog::collecting();
    let gpu = Gpu::headless(&Instance::new(Some(log.clone())).unwrap(), None).unwrap();
    REAL_LOOK_UP.get_or_init(|| gpu.instance.raw.fp_v1_0().get_device_proc_addr);
    let mut settings = Settings::new(Scene::spheres(), [16, 16]);
    settings.schedule.frames = 5;
    let [mut disturbed, mut undisturbed] = [(); 2].map(|()| Renderer::new(&gpu, settings.clone()).unwrap());

    // One frame a submit, so that the failed one swaps exactly once.
    disturbed.fix_submit_size(256);
    disturbed.advance().unwrap();
    let first_frame = disturbed.read_mean().unwrap();
    // SAFETY: the table is the real one, but for a submit that fails as Vulkan allows.
    unsafe { disturbed.call_vulkan_through(Calls::from_lookup(&gpu, look_up)) };
    assert!(disturbed.advance().is_err());
    assert!(disturbed.read_mean().unwrap() == first_frame && disturbed.gpu_seconds().is_ok());

    // SAFETY: the real table.
    unsafe { disturbed.call_vulkan_through(gpu.vk.clone()) };
    disturbed.finish().unwrap();
    undisturbed.finish().unwrap();
    assert!(disturbed.read_mean().unwrap() == undisturbed.read_mean().unwrap());
    assert_eq!(log.count(), 0, "{:#?}", log.take_unread());
}
