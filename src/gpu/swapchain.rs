//! Creates the swapchain: its format, size and image count. Acquiring and presenting are in `frame.rs`.

use super::memory::view_of;
use super::present_fences::PresentFences;
use super::{Gpu, Image, Owned, Surface};
use anyhow::{Context, Result, ensure};
use ash::vk;
use std::sync::Arc;

const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(
    vk::ImageUsageFlags::TRANSFER_DST.as_raw() | vk::ImageUsageFlags::COLOR_ATTACHMENT.as_raw(),
);

/// One on the screen, one waiting for it, and one being drawn.
const IMAGE_COUNT: u32 = 3;

/// In order of preference, each with whether writing to it encodes sRGB.
const FORMATS: [(vk::Format, bool); 8] = [
    (vk::Format::B8G8R8A8_UNORM, false),
    (vk::Format::R8G8B8A8_UNORM, false),
    (vk::Format::A8B8G8R8_UNORM_PACK32, false),
    (vk::Format::A2B10G10R10_UNORM_PACK32, false),
    (vk::Format::A2R10G10B10_UNORM_PACK32, false),
    (vk::Format::B8G8R8A8_SRGB, true),
    (vk::Format::R8G8B8A8_SRGB, true),
    (vk::Format::A8B8G8R8_SRGB_PACK32, true),
];

/// One image of the swapchain.
pub struct SwapchainImage {
    pub raw: vk::Image,
    pub view: Owned<vk::ImageView>,
    /// Signalled by the submit that draws this image, and waited for by its present.
    pub drawn: Owned<vk::Semaphore>,
}

/// A swapchain that can be blitted to and drawn on. To resize, drop it and make another.
pub struct Swapchain {
    // First, because dropping it waits for the presents that use the rest.
    pub present_fences: PresentFences,
    pub images: Vec<SwapchainImage>,
    pub raw: Owned<vk::SwapchainKHR>,
    pub extent: vk::Extent2D,
    pub format: vk::Format,
    /// Whether the format is an SRGB one, so that a blit to it encodes.
    pub encodes_srgb: bool,
    _backing: Backing,
}

/// What the images come from, and so must be kept.
enum Backing {
    Window { _surface: Arc<Surface> },
    StandIn { _images: Vec<Image> },
}

impl Swapchain {
    /// `None` while the window has no area, as when it is minimised.
    pub fn new(gpu: &Arc<Gpu>, surface: &Arc<Surface>) -> Result<Option<Self>> {
        let adapter = gpu.adapter.handle;
        // SAFETY: queries on a device that can present to this surface.
        let (capabilities, offered) = unsafe {
            (
                surface.calls.get_physical_device_surface_capabilities(adapter, surface.raw)?,
                surface.calls.get_physical_device_surface_formats(adapter, surface.raw)?,
            )
        };
        let [width, height] = surface.window.size();
        let Some(extent) = choose_extent(&capabilities, vk::Extent2D { width, height }) else { return Ok(None) };
        let (format, encodes_srgb) = choose_format(&capabilities, &offered, |format| {
            // SAFETY: a query with no preconditions.
            unsafe { gpu.instance.raw.get_physical_device_format_properties(adapter, format) }.optimal_tiling_features
        })?;
        // The lowest supported bit: OPAQUE where there is a choice.
        let alpha = 1 << capabilities.supported_composite_alpha.as_raw().trailing_zeros();
        // With the extension for present fences, a swapchain is to list all the modes that it will be used in.
        let mut modes = vk::SwapchainPresentModesCreateInfoEXT::default().present_modes(&[vk::PresentModeKHR::FIFO]);
        let mut info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.raw)
            .min_image_count(choose_image_count(&capabilities))
            .image_format(format)
            .image_color_space(vk::ColorSpaceKHR::SRGB_NONLINEAR)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(USAGE)
            .pre_transform(capabilities.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alpha))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        if gpu.has_present_fences {
            info = info.push_next(&mut modes);
        }
        // SAFETY: every value was chosen from what the surface reported.
        let raw = Owned::new(gpu, "swapchain", unsafe { gpu.vk.swapchain.create_swapchain(&info, None) })?;
        // SAFETY: the swapchain is alive.
        let handles = unsafe { gpu.vk.swapchain.get_swapchain_images(*raw) }?;
        let (present_fences, _backing) = (PresentFences::new(gpu), Backing::Window { _surface: surface.clone() });
        let mut swapchain = Self { present_fences, images: Vec::new(), raw, extent, format, encodes_srgb, _backing };
        swapchain.adopt(handles)?;
        Ok(Some(swapchain))
    }

    /// One that cannot present, for recording a frame's calls without making them.
    pub fn stand_in(gpu: &Arc<Gpu>) -> Result<Self> {
        let format = vk::Format::R8G8B8A8_UNORM;
        let images: Vec<_> =
            (0..IMAGE_COUNT).map(|_| Image::new(gpu, "stand-in", [1, 1], format)).collect::<Result<_>>()?;
        let handles = images.iter().map(|image| *image.raw).collect();
        let mut swapchain = Self {
            present_fences: PresentFences::none(gpu),
            images: Vec::new(),
            raw: Owned::null(gpu),
            extent: images[0].extent,
            format,
            encodes_srgb: false,
            _backing: Backing::StandIn { _images: images },
        };
        swapchain.adopt(handles)?;
        Ok(swapchain)
    }

    fn adopt(&mut self, handles: Vec<vk::Image>) -> Result<()> {
        let (gpu, format) = (&self.raw.gpu, self.format);
        for (index, raw) in handles.into_iter().enumerate() {
            let name = format!("swapchain image {index}");
            gpu.set_name(raw, &name)?;
            let (view, drawn) =
                (view_of(gpu, &name, raw, format)?, Owned::semaphore(gpu, &format!("image {index} drawn"))?);
            self.images.push(SwapchainImage { raw, view, drawn });
        }
        Ok(())
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        let _ = self.raw.gpu.wait_idle();
        self.images.iter().for_each(|image| self.raw.gpu.forget_name(image.raw));
    }
}

fn choose_extent(capabilities: &vk::SurfaceCapabilitiesKHR, window: vk::Extent2D) -> Option<vk::Extent2D> {
    let has_area = |extent: &vk::Extent2D| extent.width > 0 && extent.height > 0;
    // On Wayland the surface has no size until the swapchain gives it one.
    if capabilities.current_extent.width != u32::MAX {
        return Some(capabilities.current_extent).filter(has_area);
    }
    let (least, most) = (capabilities.min_image_extent, capabilities.max_image_extent);
    Some(window).filter(has_area).map(|window| vk::Extent2D {
        width: window.width.clamp(least.width, most.width),
        height: window.height.clamp(least.height, most.height),
    })
}

fn choose_image_count(capabilities: &vk::SurfaceCapabilitiesKHR) -> u32 {
    let most = if capabilities.max_image_count == 0 { u32::MAX } else { capabilities.max_image_count };
    capabilities.min_image_count.max(IMAGE_COUNT).min(most)
}

fn choose_format(
    capabilities: &vk::SurfaceCapabilitiesKHR,
    offered: &[vk::SurfaceFormatKHR],
    features: impl Fn(vk::Format) -> vk::FormatFeatureFlags,
) -> Result<(vk::Format, bool)> {
    ensure!(capabilities.supported_usage_flags.contains(USAGE), "its swapchain images cannot be the target of a blit");
    let usable = |&(format, _): &(vk::Format, bool)| {
        offered.contains(&vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR })
            && features(format).contains(vk::FormatFeatureFlags::BLIT_DST)
    };
    FORMATS.into_iter().find(usable).context("the window offers no sRGB format that can be the target of a blit")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extent(width: u32, height: u32) -> vk::Extent2D {
        vk::Extent2D { width, height }
    }

    fn surface(current_extent: vk::Extent2D) -> vk::SurfaceCapabilitiesKHR {
        vk::SurfaceCapabilitiesKHR {
            current_extent,
            min_image_extent: extent(1, 1),
            max_image_extent: extent(4096, 4096),
            supported_usage_flags: USAGE,
            ..Default::default()
        }
    }

    #[test]
    fn a_window_with_no_area_gets_no_swapchain() {
        let wayland = surface(extent(u32::MAX, u32::MAX));
        for empty in [extent(0, 0), extent(120, 0)] {
            assert_eq!(choose_extent(&surface(empty), extent(640, 480)), None);
            assert_eq!(choose_extent(&wayland, empty), None);
        }
        assert_eq!(choose_extent(&surface(extent(1, 1)), extent(640, 480)), Some(extent(1, 1)));
        assert_eq!(choose_extent(&wayland, extent(5000, 481)), Some(extent(4096, 481)));
    }

    #[test]
    fn the_image_count_stays_within_the_surfaces_range() {
        for (min_image_count, max_image_count, expected) in [(2, 0, 3), (4, 0, 4), (1, 2, 2)] {
            let capabilities = vk::SurfaceCapabilitiesKHR { min_image_count, max_image_count, ..Default::default() };
            assert_eq!(choose_image_count(&capabilities), expected);
        }
    }

    #[test]
    fn unorm_is_preferred_and_the_format_must_take_a_blit() {
        let (srgb, unorm) = (vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM);
        let offered = [srgb, unorm].map(|format| vk::SurfaceFormatKHR::default().format(format));
        let mut capabilities = surface(extent(1, 1));
        let blits = |_| vk::FormatFeatureFlags::BLIT_DST;
        assert_eq!(choose_format(&capabilities, &offered, blits).unwrap(), (unorm, false));
        assert_eq!(choose_format(&capabilities, &offered[..1], blits).unwrap(), (srgb, true));
        assert!(choose_format(&capabilities, &offered, |_| vk::FormatFeatureFlags::empty()).is_err());
        capabilities.supported_usage_flags = vk::ImageUsageFlags::COLOR_ATTACHMENT;
        assert!(choose_format(&capabilities, &offered, blits).is_err());
    }
}
