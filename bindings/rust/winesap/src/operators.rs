//! Operators on tensors. Each gives a `Result`, as the shapes may not fit.

use std::ops;

use crate::{Operand, Result, Tensor};

macro_rules! unary {
    ($trait:ident, $method:ident, $op:ident: $($operand:ty),+) => {$(
        impl ops::$trait for $operand {
            type Output = Result<Tensor>;
            fn $method(self) -> Result<Tensor> {
                self.$op()
            }
        }
    )+};
}

macro_rules! binary {
    ($trait:ident, $method:ident, $op:ident) => {
        binary!(@tensor $trait, $method, $op, Tensor);
        binary!(@tensor $trait, $method, $op, &Tensor);
        // One integer and one float, so that the type of a literal on the left can be inferred.
        binary!(@number $trait, $method, $op, i64, Tensor);
        binary!(@number $trait, $method, $op, i64, &Tensor);
        binary!(@number $trait, $method, $op, f64, Tensor);
        binary!(@number $trait, $method, $op, f64, &Tensor);
    };
    (@tensor $trait:ident, $method:ident, $op:ident, $left:ty) => {
        impl<Right: Operand> ops::$trait<Right> for $left {
            type Output = Result<Tensor>;
            fn $method(self, right: Right) -> Result<Tensor> {
                crate::$op(self, right)
            }
        }
    };
    (@number $trait:ident, $method:ident, $op:ident, $left:ty, $right:ty) => {
        impl ops::$trait<$right> for $left {
            type Output = Result<Tensor>;
            fn $method(self, right: $right) -> Result<Tensor> {
                crate::$op(self, right)
            }
        }
    };
}

unary!(Neg, neg, negative: Tensor, &Tensor);
unary!(Not, not, bitwise_invert: Tensor, &Tensor);
binary!(Add, add, add);
binary!(Sub, sub, subtract);
binary!(Mul, mul, multiply);
binary!(Div, div, divide);
binary!(Rem, rem, remainder);
binary!(BitAnd, bitand, bitwise_and);
binary!(BitOr, bitor, bitwise_or);
binary!(BitXor, bitxor, bitwise_xor);
