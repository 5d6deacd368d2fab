//! Switches the validation layer on so that it sees this loop, and collects what it says.

use ash::vk;
use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, c_void};
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

pub(super) const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
const PRINTS_OF_ONE_KIND: usize = 10;
const MESSAGES_KEPT: usize = 64;

/// One objection of the validation layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Such as `SYNC-HAZARD-READ-AFTER-WRITE`, or a VUID.
    pub id: String,
    pub text: String,
}

/// The layer's messages. It outlives the device, because leaks are reported as the device goes.
#[derive(Default)]
pub struct ValidationLog {
    quiet: bool,
    state: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    counts: HashMap<String, usize>,
    unread: VecDeque<Message>,
    used: bool,
}

impl ValidationLog {
    /// A log that prints messages on stderr as they come.
    pub fn printing() -> Arc<Self> {
        Arc::default()
    }

    /// A log for a caller that shows the messages itself.
    pub fn collecting() -> Arc<Self> {
        Arc::new(Self { quiet: true, ..Self::default() })
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.quiet
    }

    /// Whether a layer has been reporting here. If not, a count of zero means nothing.
    pub fn was_used(&self) -> bool {
        self.tally().used
    }

    pub(super) fn mark_used(&self) {
        self.tally().used = true;
    }

    pub fn count(&self) -> usize {
        self.tally().counts.values().sum()
    }

    /// The first messages since the last call.
    pub fn take_unread(&self) -> Vec<Message> {
        self.tally().unread.drain(..).collect()
    }

    pub(crate) fn record(&self, message: Message) {
        let mut tally = self.tally();
        let seen = tally.counts.entry(message.id.clone()).or_default();
        *seen += 1;
        if !self.quiet && *seen <= PRINTS_OF_ONE_KIND {
            let more = if *seen == PRINTS_OF_ONE_KIND { "\n(further messages of this kind are counted)" } else { "" };
            let _ = writeln!(std::io::stderr(), "validation [{}]: {}{more}", message.id, message.text);
        }
        if tally.unread.len() < MESSAGES_KEPT {
            tally.unread.push_back(message);
        }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.state.lock().expect("nothing panics while holding the log")
    }

    pub(super) fn messenger_info(self: &Arc<Self>) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Kind::GENERAL | Kind::VALIDATION | Kind::PERFORMANCE)
            .pfn_user_callback(Some(on_message))
            .user_data(Arc::as_ptr(self).cast_mut().cast())
    }
}

unsafe extern "system" fn on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: `data` and its strings are valid during the call, and `Instance` keeps the log alive.
    let (log, id, text) =
        unsafe { (&*log.cast::<ValidationLog>(), (*data).message_id_name_as_c_str(), (*data).message_as_c_str()) };
    let [id, text] = [id, text].map(|part| part.unwrap_or_default().to_string_lossy().into_owned());
    if id != "Loader Message" {
        log.record(Message { id, text });
    } else if !log.quiet {
        // The loader speaks of the installation (a stale driver manifest, say), not of our calls.
        let _ = writeln!(std::io::stderr(), "Vulkan loader: {text}");
    }
    vk::FALSE
}

/// For layers with `VK_EXT_layer_settings`. Without the heuristic, what shaders read and write is not tracked.
pub(super) fn layer_settings() -> [vk::LayerSettingEXT<'static>; 4] {
    let switch = |name: &'static CStr, value: &'static vk::Bool32| {
        let mut setting = vk::LayerSettingEXT::default().layer_name(LAYER).setting_name(name);
        setting.ty = vk::LayerSettingTypeEXT::BOOL32;
        setting.value_count = 1;
        setting.p_values = std::ptr::from_ref(value).cast();
        setting
    };
    [
        switch(c"validate_sync", &vk::TRUE),
        switch(c"syncval_shader_accesses_heuristic", &vk::TRUE),
        switch(c"syncval_submit_time_validation", &vk::TRUE),
        switch(c"enable_message_limit", &vk::FALSE),
    ]
}

/// Older layers compare one submit with the next only when this variable says so.
pub(super) fn variable_for_older_layers() -> (&'static str, String) {
    const NAME: &str = "VK_LAYER_ENABLES";
    let mut enables = std::env::var(NAME).unwrap_or_default();
    if !enables.is_empty() {
        enables.push(if cfg!(windows) { ';' } else { ':' });
    }
    (NAME, enables + "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT")
}
