//! The denoiser: a small convolutional network that chooses a filter for each pixel. It reads the mean and never
//! writes it. `docs/denoiser.md` has the method.

mod chain;
mod denoiser;
mod network;
#[cfg(test)]
mod tests;
mod tiles;

pub use denoiser::{Denoiser, Sources};
pub use network::Network;
