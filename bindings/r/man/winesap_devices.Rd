\name{winesap_devices}
\alias{winesap_devices}
\title{List the Devices That Can Run a Model}
\description{Lists what will really run here. The CPU is always among the devices.}
\usage{
winesap_devices(envname = "r-winesap")
}
\arguments{
\item{envname}{As for \code{\link{use_winesap}}.}
}
\value{
A data frame with the columns \code{id}, \code{name}, \code{kind}, \code{memory_bytes} and
\code{default}. The kind is \code{"integrated"}, \code{"discrete"}, \code{"software"} or \code{"cpu"}.
}
\examples{
\dontrun{
winesap_devices()
}
}
