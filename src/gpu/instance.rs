//! Loads Vulkan and creates the instance, with a plain message for each thing that can be missing.

use super::validation::{self, LAYER, ValidationLog};
use anyhow::{Context, Result, bail, ensure};
use ash::{ext, khr, vk};
use std::ffi::{CStr, c_char};
use std::sync::{Arc, LazyLock};

pub(super) const NO_DRIVER: &str = "no Vulkan driver was found. Install your GPU's driver, or Mesa's, which \
    includes a software one (Debian and Ubuntu: apt install mesa-vulkan-drivers)";
const NO_LOADER: &str = "the Vulkan loader was not found. Install it (Debian and Ubuntu: apt install libvulkan1; \
    Windows: it comes with the GPU's driver; macOS: the Vulkan SDK)";
/// What to tell a user who has no validation layer.
pub const NO_LAYER: &str = "the Vulkan validation layer was not found. Install it (Debian and Ubuntu: apt install \
    vulkan-validationlayers; elsewhere: the Vulkan SDK)";

/// The Vulkan instance, with the validation layer if it was asked for.
pub struct Instance {
    pub(crate) raw: ash::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    /// Present when validating.
    pub(crate) log: Option<Arc<ValidationLog>>,
    pub(super) entry: ash::Entry,
    /// Whether it has the extensions on which `VK_EXT_swapchain_maintenance1` builds.
    pub(super) has_surface_maintenance: bool,
}

impl Instance {
    /// An instance for rendering with no window. With a `log`, the layer validates every call. An older
    /// layer compares one submit with the next only after [`Self::prepare_older_layers`].
    pub fn new(log: Option<Arc<ValidationLog>>) -> Result<Arc<Self>> {
        Self::with_extensions(&[], log)
    }

    pub(super) fn with_extensions(wanted: &[*const c_char], log: Option<Arc<ValidationLog>>) -> Result<Arc<Self>> {
        let entry = load()?;
        let mut extensions = [wanted, &[ext::debug_utils::NAME.as_ptr()]].concat();
        let mut info = vk::InstanceCreateInfo::default();
        // MoltenVK is hidden from programs that do not ask for it.
        if offers(&entry, None, khr::portability_enumeration::NAME)? {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }

        let for_present_fences = [khr::get_surface_capabilities2::NAME, ext::surface_maintenance1::NAME];
        let has_surface_maintenance = !wanted.is_empty()
            && offers(&entry, None, for_present_fences[0])?
            && offers(&entry, None, for_present_fences[1])?;
        if has_surface_maintenance {
            extensions.extend(for_present_fences.map(CStr::as_ptr));
        }

        let layers = [LAYER.as_ptr()];
        let settings = validation::layer_settings();
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let mut features = vk::ValidationFeaturesEXT::default()
            .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
        let mut messenger_info = log.as_ref().map(ValidationLog::messenger_info);
        if let Some(messenger_info) = &mut messenger_info {
            ensure!(layer_version(&entry)?.is_some(), NO_LAYER);
            info = info.enabled_layer_names(&layers).push_next(messenger_info);
            if offers(&entry, Some(LAYER), ext::layer_settings::NAME)? {
                // The extension is not named: older loaders refuse names that they do not know, and
                // the layer reads the settings all the same.
                info = info.push_next(&mut settings);
            } else {
                extensions.push(ext::validation_features::NAME.as_ptr());
                info = info.push_next(&mut features);
            }
        }

        let application =
            vk::ApplicationInfo::default().application_name(c"meanlight").api_version(vk::API_VERSION_1_3);
        let info = info.application_info(&application).enabled_extension_names(&extensions);
        // SAFETY: everything `info` points to lives until the end of this function.
        let raw = match unsafe { entry.create_instance(&info, None) } {
            Ok(raw) => raw,
            Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT) if offers(&entry, None, khr::surface::NAME)? => {
                bail!(
                    "no Vulkan driver can present on this kind of display. On Wayland, unset WAYLAND_DISPLAY to use X11"
                )
            }
            // Surface extensions come from the drivers, so with no driver they are missing too.
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_EXTENSION_NOT_PRESENT) => bail!(NO_DRIVER),
            Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => bail!(NO_LAYER),
            Err(error) => return Err(error).context("cannot start Vulkan"),
        };
        let mut instance =
            Self { raw, messenger: vk::DebugUtilsMessengerEXT::null(), log, entry, has_surface_maintenance };
        if let Some(log) = &instance.log {
            // SAFETY: the instance holds the log that the callback is handed.
            instance.messenger =
                unsafe { instance.debug_utils().create_debug_utils_messenger(&log.messenger_info(), None) }
                    .context("cannot listen to the validation layer")?;
            log.mark_used();
        }
        Ok(Arc::new(instance))
    }

    /// Sets the environment variable without which a validation layer that has no `VK_EXT_layer_settings`
    /// misses every hazard between two submits. With a newer layer, or none, it does nothing.
    ///
    /// # Safety
    /// As for [`std::env::set_var`]: no other thread may be reading or writing the environment.
    pub unsafe fn prepare_older_layers() -> Result<()> {
        let entry = load()?;
        if layer_version(&entry)?.is_some() && !offers(&entry, Some(LAYER), ext::layer_settings::NAME)? {
            let (name, value) = validation::variable_for_older_layers();
            // SAFETY: passed on to the caller.
            unsafe { std::env::set_var(name, value) };
        }
        Ok(())
    }

    /// The installed validation layer's version as major, minor and patch, if there is one.
    pub fn validation_layer_version() -> Result<Option<[u32; 3]>> {
        layer_version(&load()?)
    }

    fn debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: devices and surfaces hold an `Arc` of the instance, so all of them are gone.
        unsafe {
            if self.messenger != vk::DebugUtilsMessengerEXT::null() {
                self.debug_utils().destroy_debug_utils_messenger(self.messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

/// The loader stays loaded from its first use on.
fn load() -> Result<ash::Entry> {
    static ENTRY: LazyLock<Option<ash::Entry>> = LazyLock::new(|| {
        // macOS does not search the folders in which the SDK and Homebrew put the loader.
        let elsewhere = ["/usr/local/lib/libvulkan.dylib", "/opt/homebrew/lib/libvulkan.dylib"];
        // SAFETY: these are the system's Vulkan loader, and it is never unloaded.
        unsafe {
            ash::Entry::load().ok().or_else(|| elsewhere.iter().find_map(|path| ash::Entry::load_from(path).ok()))
        }
    });
    ENTRY.clone().context(NO_LOADER)
}

fn offers(entry: &ash::Entry, layer: Option<&CStr>, extension: &CStr) -> Result<bool> {
    // SAFETY: a query with no preconditions.
    let listed = unsafe { entry.enumerate_instance_extension_properties(layer) }.context("cannot start Vulkan")?;
    Ok(listed.iter().any(|listed| listed.extension_name_as_c_str() == Ok(extension)))
}

fn layer_version(entry: &ash::Entry) -> Result<Option<[u32; 3]>> {
    // SAFETY: a query with no preconditions.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.context("cannot list Vulkan layers")?;
    let version = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(LAYER)).map(|layer| layer.spec_version);
    Ok(version.map(|v| [vk::api_version_major(v), vk::api_version_minor(v), vk::api_version_patch(v)]))
}
