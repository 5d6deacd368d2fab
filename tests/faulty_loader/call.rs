//! One call of Vulkan's, and the real loader behind it.

use ash::vk::{self, Handle};
use std::ffi::CString;
use std::sync::{LazyLock, Mutex};

pub static REAL_LOOKUP: LazyLock<vk::PFN_vkGetInstanceProcAddr> = LazyLock::new(|| {
    let path = CString::new(std::env::var("REAL_LOADER").unwrap()).unwrap();
    // SAFETY: the path is the system's Vulkan loader. Its own symbols must win over this library's.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_DEEPBIND);
        std::mem::transmute(libc::dlsym(library, c"vkGetInstanceProcAddr".as_ptr()))
    }
});

/// The one that was created last.
pub static INSTANCE: Mutex<vk::Instance> = Mutex::new(vk::Instance::null());

pub fn real_instance() -> (ash::Entry, ash::Instance) {
    let table = ash::StaticFn { get_instance_proc_addr: *REAL_LOOKUP };
    // SAFETY: the real loader's own function, and a live instance of it.
    unsafe { (ash::Entry::from_static_fn(table.clone()), ash::Instance::load(&table, *INSTANCE.lock().unwrap())) }
}

pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some()
}

/// Arguments are counted from 0, as in the function's signature. Reading one as another type is undefined.
pub struct Call {
    pub name: &'static str,
    arguments: [usize; 8],
}

impl Call {
    pub fn new(name: &'static str, arguments: [usize; 8]) -> Self {
        Self { name, arguments }
    }

    pub fn number(&self, index: usize) -> u32 {
        self.arguments[index] as u32
    }

    pub fn wide_number(&self, index: usize) -> u64 {
        self.arguments[index] as u64
    }

    pub fn handle<H: Handle>(&self, index: usize) -> H {
        H::from_raw(self.wide_number(index))
    }

    pub unsafe fn pointee<'a, T>(&self, index: usize) -> &'a mut T {
        // SAFETY: passed on to the caller.
        unsafe { &mut *(self.arguments[index] as *mut T) }
    }

    /// The array of a call that lists things, whose count is the argument before. Empty if only that is asked for.
    pub unsafe fn list<'a, T>(&self, index: usize) -> &'a mut [T] {
        // SAFETY: passed on to the caller.
        unsafe {
            match self.arguments[index] {
                0 => &mut [],
                array => std::slice::from_raw_parts_mut(array as *mut T, *self.pointee::<u32>(index - 1) as usize),
            }
        }
    }

    /// Answers a call that lists things.
    pub unsafe fn fill_list<T: Copy>(&self, index: usize, items: &[T]) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.list(index).iter_mut().zip(items).for_each(|(place, item)| *place = *item);
            *self.pointee(index - 1) = items.len() as u32;
        }
    }

    /// The struct of this type in the chain of the one that an argument points to.
    pub unsafe fn chained<'a, T: vk::TaggedStructure>(&self, index: usize) -> Option<&'a mut T> {
        // SAFETY: passed on to the caller.
        unsafe {
            let mut link: &mut vk::BaseOutStructure = self.pointee(index);
            while link.s_type != T::STRUCTURE_TYPE {
                link = link.p_next.as_mut()?;
            }
            Some(&mut *std::ptr::from_mut(link).cast())
        }
    }
}
