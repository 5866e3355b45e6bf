// Runs one dense layer. The package's feed must be among NuGet's sources.
#r "nuget: Winesap, 0.1.0"

open Winesap

let layer = torch.nn.Linear(1000L, 100L)
let output = layer.forward (torch.randn (64L, 1000L))
printfn "%O, with a mean square of %.2f" output ((output * output).mean().ToSingle())
