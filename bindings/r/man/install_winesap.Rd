\name{install_winesap}
\alias{install_winesap}
\title{Install Winesap and Keras}
\description{
Makes a Python environment with Winesap and Keras, for the architecture of this R: Apple Silicon, an
Intel Mac or Linux. If no Python 3.11 or later is found, one is fetched. An environment that
exists is kept, and Winesap is installed into it. Building from source takes a few minutes.
}
\usage{
install_winesap(source = NULL, envname = "r-winesap", extra_packages = character(),
                allow_rosetta = FALSE)
}
\arguments{
\item{source}{The folder of a clone of Winesap, its git URL, or a wheel. By default it is the clone
that holds the working directory, or else the commit that this package was installed from.}
\item{envname}{The name of a virtual environment, or a path to one.}
\item{extra_packages}{More Python packages to install, as pip names them.}
\item{allow_rosetta}{Whether to install an Intel build where an Intel R runs on Apple Silicon.}
}
\value{The path of the environment's Python, invisibly.}
\seealso{\code{\link{use_winesap}}}
\examples{
\dontrun{
install_winesap("~/winesap")
}
}
