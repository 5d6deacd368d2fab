//! Lists the physical devices and decides in which order to try them.

use super::instance::{Instance, NO_DRIVER};
use crate::settings::Traversal;
use anyhow::{Context, Result, bail, ensure};
use ash::{khr, vk};
use std::ffi::CStr;
use std::fmt;

pub(super) const RAY_QUERY_EXTENSIONS: [&CStr; 3] =
    [khr::ray_query::NAME, khr::acceleration_structure::NAME, khr::deferred_host_operations::NAME];

/// Which device to open, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceWish<'a> {
    /// An index, or part of a name. With none, the best device is taken.
    pub name: Option<&'a str>,
    pub traversal: Traversal,
}

/// A physical device, before it is opened.
#[derive(Clone, Debug, Default)]
pub struct Adapter {
    pub index: usize,
    pub name: String,
    pub(crate) handle: vk::PhysicalDevice,
    pub(crate) properties: vk::PhysicalDeviceProperties,
    pub(crate) queue_families: Vec<vk::QueueFamilyProperties>,
    /// Bytes in the largest heap that is fit for pictures and scenes.
    pub memory: u64,
    /// Bytes in the largest single allocation or buffer.
    pub largest_allocation: u64,
    /// Its name and version, as its maker gives them.
    pub driver: String,
    pub has_ray_queries: bool,
    pub(super) extensions: Vec<vk::ExtensionProperties>,
    /// Vulkan 1.3 demands them, but MoltenVK has them only from macOS 13 on.
    lacks_buffer_addresses: bool,
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::CPU
    }

    /// What [`Traversal::Auto`] tries first. A software driver's ray queries are no hardware.
    pub fn usual_traversal(&self) -> Traversal {
        if self.has_ray_queries && !self.is_software() { Traversal::Hardware } else { Traversal::Compute }
    }

    pub(super) fn offers(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|offer| offer.extension_name_as_c_str() == Ok(extension))
    }

    /// Whether the host's memory is its own. It may then call only a sliver of that device-local.
    pub(super) fn is_integrated(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::INTEGRATED_GPU
    }

    /// The queue families that can dispatch, blit and draw.
    pub(super) fn capable_families(&self) -> impl Iterator<Item = u32> {
        let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        (0..).zip(&self.queue_families).filter(move |(_, family)| family.queue_flags.contains(needed)).map(|(i, _)| i)
    }

    /// Why meanlight cannot run on this device, if it cannot.
    pub fn shortcoming(&self) -> Option<&'static str> {
        if self.properties.api_version < vk::API_VERSION_1_3 {
            Some("its driver is older than Vulkan 1.3")
        } else if self.lacks_buffer_addresses {
            Some("its driver has no buffer addresses (on a Mac they need macOS 13)")
        } else if self.capable_families().next().is_none() {
            Some("it has no queue for both graphics and compute")
        } else {
            None
        }
    }

    fn rank_and_kind(&self) -> (u8, &'static str) {
        match self.properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => (0, "discrete GPU"),
            vk::PhysicalDeviceType::INTEGRATED_GPU => (1, "integrated GPU"),
            vk::PhysicalDeviceType::VIRTUAL_GPU => (2, "virtual GPU"),
            vk::PhysicalDeviceType::CPU => (4, "software"),
            _ => (3, "other"),
        }
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.properties.api_version;
        let (major, minor) = (vk::api_version_major(version), vk::api_version_minor(version));
        let (kind, gib) = (self.rank_and_kind().1, self.memory as f64 / f64::from(1 << 30));
        write!(out, "{}: {} ({kind}, Vulkan {major}.{minor}, {gib:.1} GiB)", self.index, self.name)?;
        match (self.shortcoming(), self.usual_traversal()) {
            (Some(reason), _) => write!(out, ": unusable, {reason}"),
            (None, Traversal::Compute) if self.has_ray_queries => {
                write!(out, ": compute traversal, or hardware if asked")
            }
            (None, traversal) => write!(out, ": {traversal} traversal"),
        }
    }
}

/// Every physical device, in the loader's order.
pub fn adapters(instance: &Instance) -> Result<Vec<Adapter>> {
    // SAFETY: a query on a live instance.
    let handles = match unsafe { instance.raw.enumerate_physical_devices() } {
        // What the loader answers when drivers are installed but none of them finds its hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        other => other.context("cannot list the Vulkan devices")?,
    };
    ensure!(!handles.is_empty(), NO_DRIVER);
    handles.into_iter().enumerate().map(|(index, handle)| describe(&instance.raw, index, handle)).collect()
}

fn describe(instance: &ash::Instance, index: usize, handle: vk::PhysicalDevice) -> Result<Adapter> {
    let mut allocations = vk::PhysicalDeviceMaintenance3Properties::default();
    let mut buffers = vk::PhysicalDeviceMaintenance4Properties::default();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default();
    // SAFETY: queries on a handle that this instance listed; those of Vulkan 1.3 are made only of such a device.
    let (properties, memory, queue_families) = unsafe {
        let properties = instance.get_physical_device_properties(handle);
        if properties.api_version >= vk::API_VERSION_1_3 {
            let chain = vk::PhysicalDeviceProperties2::default().push_next(&mut allocations).push_next(&mut buffers);
            instance.get_physical_device_properties2(handle, &mut chain.push_next(&mut driver));
            let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut addresses);
            instance.get_physical_device_features2(handle, &mut chain);
        }
        let memory = instance.get_physical_device_memory_properties(handle);
        (properties, memory, instance.get_physical_device_queue_family_properties(handle))
    };
    let [name, driver_name, driver_version] =
        [properties.device_name_as_c_str(), driver.driver_name_as_c_str(), driver.driver_info_as_c_str()]
            .map(|text| text.unwrap_or_default().to_string_lossy().into_owned());
    let mut adapter = Adapter {
        index,
        name,
        handle,
        properties,
        queue_families,
        memory: 0,
        largest_allocation: allocations.max_memory_allocation_size.min(buffers.max_buffer_size),
        driver: format!("{driver_name} {driver_version}"),
        has_ray_queries: false,
        // SAFETY: as above.
        extensions: unsafe { instance.enumerate_device_extension_properties(handle) }?,
        lacks_buffer_addresses: addresses.buffer_device_address == vk::FALSE,
    };
    let is_fit =
        |heap: &&vk::MemoryHeap| adapter.is_integrated() || heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL);
    adapter.memory = memory.memory_heaps_as_slice().iter().filter(is_fit).map(|heap| heap.size).max().unwrap_or(0);
    // A device that offers these extensions has their main features too.
    adapter.has_ray_queries = RAY_QUERY_EXTENSIONS.iter().all(|name| adapter.offers(name));
    Ok(adapter)
}

/// Tries `open` on the devices that `wish` (an index, or part of a name) allows, the fastest kind first.
pub(super) fn open_first<T>(
    all: &[Adapter],
    wish: Option<&str>,
    mut open: impl FnMut(&Adapter) -> Result<T>,
) -> Result<T> {
    let listing = || all.iter().map(|adapter| format!("\n  {adapter}")).collect::<String>();
    let wished = |adapter: &&Adapter| match wish.map(|wish| (wish, wish.parse::<usize>())) {
        None => true,
        Some((_, Ok(index))) if index < all.len() => adapter.index == index,
        // A single digit is a wrong index. "3080" is part of a name.
        Some((name, number)) => {
            !number.is_ok_and(|number| number < 100) && adapter.name.to_lowercase().contains(&name.to_lowercase())
        }
    };
    let mut candidates: Vec<_> = all.iter().filter(wished).collect();
    ensure!(!candidates.is_empty(), "no device matches --device {}. There are:{}", wish.unwrap_or(""), listing());
    candidates.retain(|adapter| adapter.shortcoming().is_none());
    candidates.sort_by_key(|adapter| adapter.rank_and_kind().0);

    let Some((last, better)) = candidates.split_last() else {
        bail!("no usable device; a newer driver may help. There are:{}", listing());
    };
    for adapter in better {
        match open(adapter) {
            Ok(opened) => return Ok(opened),
            Err(error) => crate::text::note!("cannot use {}: {error:#}. Trying the next device.", adapter.name),
        }
    }
    open(last).with_context(|| format!("cannot use {}", last.name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use vk::PhysicalDeviceType as Kind;

    fn machine() -> Vec<Adapter> {
        let family = vk::QueueFamilyProperties {
            queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE,
            ..Default::default()
        };
        [
            ("llvmpipe (LLVM 15)", Kind::CPU, vk::API_VERSION_1_3),
            ("Old Card", Kind::DISCRETE_GPU, vk::API_VERSION_1_2),
            ("Laptop Graphics", Kind::INTEGRATED_GPU, vk::API_VERSION_1_3),
            ("Card 3080", Kind::DISCRETE_GPU, vk::API_VERSION_1_3),
        ]
        .into_iter()
        .enumerate()
        .map(|(index, (name, device_type, api_version))| Adapter {
            index,
            name: name.into(),
            properties: vk::PhysicalDeviceProperties { device_type, api_version, ..Default::default() },
            queue_families: vec![family],
            ..Default::default()
        })
        .collect()
    }

    #[test]
    fn a_failing_discrete_device_gives_way_to_the_integrated_one() {
        let mut tried = Vec::new();
        let chosen = open_first(&machine(), None, |adapter| {
            tried.push(adapter.index);
            ensure!(adapter.index != 3, "no swapchain");
            Ok(adapter.index)
        });
        assert_eq!((chosen.unwrap(), tried), (2, vec![3, 2]));
    }

    #[test]
    fn a_wish_is_an_index_or_part_of_a_name() {
        let choose = |wish| open_first(&machine(), Some(wish), |adapter| Ok(adapter.index));
        assert_eq!([choose("0").unwrap(), choose("LLVM").unwrap(), choose("3080").unwrap()], [0, 0, 3]);
        assert!(choose("5").unwrap_err().to_string().contains("no device matches"));
        assert!(choose("old").unwrap_err().to_string().contains("older than Vulkan 1.3"));
    }
}
