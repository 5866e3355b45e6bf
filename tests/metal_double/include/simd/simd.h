// The vector types that this header stands for are built in.
