// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Samples along the first axis of each tensor. Data to predict on needs no targets.
pub fn dataset(inputs: &Tensor, targets: Option<&Tensor>) -> Result<Dataset> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_data_dataset(
            inputs.raw(),
            targets.map_or(null_mut(), Tensor::raw),
            &mut result_0,
        ))?;
        Ok(Dataset::from_raw(result_0))
    }
}

/// Maps .npy files, which may be larger than memory. An empty `targets_path` means no
/// targets.
pub fn stream(inputs_path: impl AsRef<Path>, targets_path: impl AsRef<Path>) -> Result<Dataset> {
    let inputs_path = c_path(inputs_path.as_ref())?;
    let targets_path = c_path(targets_path.as_ref())?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_data_stream(
            inputs_path.as_ptr(),
            targets_path.as_ptr(),
            &mut result_0,
        ))?;
        Ok(Dataset::from_raw(result_0))
    }
}

/// The training set, the test set and the names of the classes of "fashion-mnist", of a
/// folder with a folder of photos for each class, or of IDX, CIFAR-10 or NumPy files. Batches
/// hold float32 images `[batch, channels, height, width]` from 0 to 1, and int32 labels.
/// Photos are scaled to `side`, and `seed` decides which of them are held out.
/// `load_images_with` also takes `side`, `seed`.
pub fn load_images(name_or_path: impl AsRef<Path>) -> Result<(Dataset, Dataset, Vec<String>)> {
    load_images_with(name_or_path, LoadImagesOptions::default())
}

/// The training set, the test set and the names of the classes of "fashion-mnist", of a
/// folder with a folder of photos for each class, or of IDX, CIFAR-10 or NumPy files. Batches
/// hold float32 images `[batch, channels, height, width]` from 0 to 1, and int32 labels.
/// Photos are scaled to `side`, and `seed` decides which of them are held out.
pub fn load_images_with(
    name_or_path: impl AsRef<Path>,
    options: LoadImagesOptions,
) -> Result<(Dataset, Dataset, Vec<String>)> {
    let LoadImagesOptions { side, seed } = options;
    let name_or_path = c_path(name_or_path.as_ref())?;
    unsafe {
        let mut train_0 = zeroed();
        let mut test_0 = zeroed();
        let mut classes_0 = zeroed();
        check(sys::winesap_data_load_images(
            name_or_path.as_ptr(),
            side,
            seed,
            &mut train_0,
            &mut test_0,
            &mut classes_0,
        ))?;
        Ok((
            Dataset::from_raw(train_0),
            Dataset::from_raw(test_0),
            take_texts(classes_0),
        ))
    }
}

/// The options of `load_images_with`.
#[derive(Clone, Copy, Debug)]
pub struct LoadImagesOptions {
    /// By default `64`.
    pub side: i64,
    /// By default `0`.
    pub seed: u64,
}

impl Default for LoadImagesOptions {
    fn default() -> Self {
        Self { side: 64, seed: 0 }
    }
}

/// The batches of a data set. `seed` decides the order of each pass, on every device alike.
/// `loader_with` also takes `shuffle`, `drop_last`, `augment`, `seed`.
pub fn loader(dataset: &Dataset, batch_size: i64) -> Result<Loader> {
    loader_with(dataset, batch_size, LoaderOptions::default())
}

/// The batches of a data set. `seed` decides the order of each pass, on every device alike.
pub fn loader_with(dataset: &Dataset, batch_size: i64, options: LoaderOptions) -> Result<Loader> {
    let LoaderOptions {
        shuffle,
        drop_last,
        augment,
        seed,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_data_loader(
            dataset.raw(),
            batch_size,
            shuffle,
            drop_last,
            augment,
            seed,
            &mut result_0,
        ))?;
        Ok(Loader::from_raw(result_0))
    }
}

/// The options of `loader_with`.
#[derive(Clone, Copy, Debug)]
pub struct LoaderOptions {
    /// By default `true`.
    pub shuffle: bool,
    /// By default `false`.
    pub drop_last: bool,
    /// By default `true`.
    pub augment: bool,
    /// By default `0`.
    pub seed: u64,
}

impl Default for LoaderOptions {
    fn default() -> Self {
        Self {
            shuffle: true,
            drop_last: false,
            augment: true,
            seed: 0,
        }
    }
}

/// Pads each image with zeros, and cuts a window from a place that is drawn for that image.
/// `random_crop_with` also takes `padding`, `generator`.
pub fn random_crop(images: &Tensor, size: impl Into<Size2d>) -> Result<Tensor> {
    random_crop_with(images, size, RandomCropOptions::default())
}

/// Pads each image with zeros, and cuts a window from a place that is drawn for that image.
pub fn random_crop_with(
    images: &Tensor,
    size: impl Into<Size2d>,
    options: RandomCropOptions<'_>,
) -> Result<Tensor> {
    let RandomCropOptions { padding, generator } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_data_random_crop(
            images.raw(),
            raw_size(size),
            raw_size(padding),
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `random_crop_with`.
#[derive(Clone, Copy, Debug)]
pub struct RandomCropOptions<'a> {
    /// By default `0.into()`.
    pub padding: Size2d,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for RandomCropOptions<'_> {
    fn default() -> Self {
        Self {
            padding: 0.into(),
            generator: None,
        }
    }
}

/// Mirrors each image with probability `p`. `random_horizontal_flip_with` also takes `p`,
/// `generator`.
pub fn random_horizontal_flip(images: &Tensor) -> Result<Tensor> {
    random_horizontal_flip_with(images, RandomHorizontalFlipOptions::default())
}

/// Mirrors each image with probability `p`.
pub fn random_horizontal_flip_with(
    images: &Tensor,
    options: RandomHorizontalFlipOptions<'_>,
) -> Result<Tensor> {
    let RandomHorizontalFlipOptions { p, generator } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_data_random_horizontal_flip(
            images.raw(),
            p,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `random_horizontal_flip_with`.
#[derive(Clone, Copy, Debug)]
pub struct RandomHorizontalFlipOptions<'a> {
    /// By default `0.5`.
    pub p: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for RandomHorizontalFlipOptions<'_> {
    fn default() -> Self {
        Self {
            p: 0.5,
            generator: None,
        }
    }
}

impl Dataset {
    /// The number of samples.
    pub fn size(&self) -> i64 {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_dataset_size(self.raw(), &mut result_0))
                .expect("the handle is valid");
            result_0
        }
    }

    /// The samples at `indices`: the inputs, and then the targets if there are any. `batch_with`
    /// also takes `augmented`.
    pub fn batch(&self, indices: &Tensor) -> Result<Vec<Tensor>> {
        Self::batch_with(self, indices, false)
    }

    /// The samples at `indices`: the inputs, and then the targets if there are any.
    pub fn batch_with(&self, indices: &Tensor, augmented: bool) -> Result<Vec<Tensor>> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_dataset_batch(
                self.raw(),
                indices.raw(),
                augmented,
                &mut result_0,
            ))?;
            Ok(take_tensors(result_0))
        }
    }

    /// A data set whose inputs go through `transform`, which is traced and runs on the device.
    pub fn map(
        &self,
        transform: impl Fn(&Tensor) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<Dataset> {
        let transform = Callback::new(move |inputs| Ok(vec![transform(&inputs[0])?]))?;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_dataset_map(
                self.raw(),
                transform.raw(),
                &mut result_0,
            ))?;
            Ok(Dataset::from_raw(result_0))
        }
    }

    /// As `map`, but evaluation and prediction pass over it.
    pub fn augment(
        &self,
        transform: impl Fn(&Tensor) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<Dataset> {
        let transform = Callback::new(move |inputs| Ok(vec![transform(&inputs[0])?]))?;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_dataset_augment(
                self.raw(),
                transform.raw(),
                &mut result_0,
            ))?;
            Ok(Dataset::from_raw(result_0))
        }
    }

    /// As `map`, for a function of the inputs and the targets, which gives both.
    pub fn map_batch(
        &self,
        transform: impl Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Result<Dataset> {
        let transform = Callback::new(transform)?;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_dataset_map_batch(
                self.raw(),
                transform.raw(),
                &mut result_0,
            ))?;
            Ok(Dataset::from_raw(result_0))
        }
    }

    /// As `augment`, for a function of the inputs and the targets, which gives both.
    pub fn augment_batch(
        &self,
        transform: impl Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Result<Dataset> {
        let transform = Callback::new(transform)?;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_dataset_augment_batch(
                self.raw(),
                transform.raw(),
                &mut result_0,
            ))?;
            Ok(Dataset::from_raw(result_0))
        }
    }
}

impl Loader {
    /// The number of batches in a pass.
    pub fn size(&self) -> i64 {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_loader_size(self.raw(), &mut result_0))
                .expect("the handle is valid");
            result_0
        }
    }

    /// The inputs of the next batch, and then its targets if there are any. The list is empty at
    /// the end of a pass, and the call after that begins the next one.
    pub fn next_batch(&self) -> Result<Vec<Tensor>> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_loader_next_batch(self.raw(), &mut result_0))?;
            Ok(take_tensors(result_0))
        }
    }

    /// Gives up the present pass, if one has begun.
    pub fn restart(&self) -> Result<()> {
        unsafe { check(sys::winesap_loader_restart(self.raw())) }
    }
}
