\name{use_winesap}
\alias{use_winesap}
\title{Make Winesap the Back End of Keras}
\description{
Starts Python, and says which device will run the model. Call it before any function of
\pkg{keras3}, and before \code{reticulate::import("keras")}.
}
\usage{
use_winesap(device = NULL, envname = "r-winesap")
}
\arguments{
\item{device}{\code{"auto"}, \code{"gpu"}, or an id from \code{\link{winesap_devices}}. By default
it is the best GPU, or else the CPU.}
\item{envname}{The environment that \code{\link{install_winesap}} made. It is not used if
\env{RETICULATE_PYTHON} is set, or if Python already runs.}
}
\value{The id of the device, invisibly.}
\examples{
\dontrun{
use_winesap()
library(keras3)
}
}
