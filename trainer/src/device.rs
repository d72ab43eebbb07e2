//! The burn back end that learning runs on. No proof depends on it.

/// A back end of burn. All but [`Device::Cpu`] need the cargo feature of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Device {
    /// burn's flex, on the CPU
    #[default]
    Cpu,
    /// burn's ndarray, on the CPU (cargo feature `ndarray`)
    Ndarray,
    /// The default NVIDIA GPU (cargo feature `cuda`)
    Cuda,
    /// The default GPU through wgpu (cargo feature `wgpu`)
    Wgpu,
}

/// The back end that was asked for is not part of this build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this build of roacert has no {feature} back end: build it with `--features {feature}`, or use `--device cpu`")]
pub struct NotBuiltIn {
    feature: &'static str,
}

impl Device {
    /// burn's handle for this back end, without autodiff.
    pub fn burn(self) -> Result<burn::tensor::Device, NotBuiltIn> {
        match self {
            Self::Cpu => Ok(burn::tensor::Device::flex()),
            #[cfg(feature = "ndarray")]
            #[allow(deprecated)]
            Self::Ndarray => Ok(burn::tensor::Device::ndarray()),
            #[cfg(not(feature = "ndarray"))]
            Self::Ndarray => Err(NotBuiltIn { feature: "ndarray" }),
            #[cfg(feature = "cuda")]
            Self::Cuda => Ok(burn::tensor::Device::cuda(burn::tensor::DeviceIndex::Default)),
            #[cfg(not(feature = "cuda"))]
            Self::Cuda => Err(NotBuiltIn { feature: "cuda" }),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Ok(burn::tensor::Device::wgpu(burn::tensor::DeviceKind::DefaultDevice)),
            #[cfg(not(feature = "wgpu"))]
            Self::Wgpu => Err(NotBuiltIn { feature: "wgpu" }),
        }
    }
}
