//! Data sets, loaders and augmentation.

use crate::{Result, Tensor};

pub use crate::generated::in_data::*;
pub use crate::handles::{Dataset, Loader};

impl Loader {
    /// Begins a new pass. Each batch holds the inputs, and then the targets if there are any.
    ///
    /// ```
    /// use winesap::{arange, data};
    ///
    /// let mut loader = data::loader(&data::dataset(&arange(5)?, None)?, 2)?;
    /// let batches = loader.batches().collect::<winesap::Result<Vec<_>>>()?;
    /// assert_eq!(batches.iter().map(|batch| batch[0].size()).collect::<Vec<_>>(), [2, 2, 1]);
    /// # Ok::<(), winesap::Error>(())
    /// ```
    pub fn batches(&mut self) -> impl Iterator<Item = Result<Vec<Tensor>>> {
        let failure = self.restart().err().map(Err);
        failure
            .into_iter()
            .chain((0..self.size()).map(|_| self.next_batch()))
    }
}
