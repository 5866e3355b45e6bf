/// Stands in for Foundation and CoreGraphics, which are opened only for what that brings about.
