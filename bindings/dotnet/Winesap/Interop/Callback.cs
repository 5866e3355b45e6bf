using System.Runtime.InteropServices;

namespace Winesap;

/// <summary>Delegates as functions of the C ABI. No exception unwinds through native code.</summary>
internal static unsafe class Callback
{
    internal static NativeHandle From(Func<Tensor[], Tensor[]> function)
    {
        ArgumentNullException.ThrowIfNull(function);
        var context = (void*)GCHandle.ToIntPtr(GCHandle.Alloc(function));
        nint made;
        Errors.Check(Native.winesap_function_new(&Invoke, context, &Release, &made));
        return new NativeHandle(made, &Native.winesap_function_free);
    }

    internal static NativeHandle From(Func<Tensor[], Tensor> function) =>
        Adapt(function, inputs => [function(inputs)]);

    internal static NativeHandle From(Func<Tensor> function) => Adapt(function, _ => [function()]);

    internal static NativeHandle From(Func<Tensor[]> function) => Adapt(function, _ => function());

    internal static NativeHandle From(Func<Tensor, Tensor> function) =>
        Adapt(function, inputs => [function(inputs[0])]);

    internal static NativeHandle From(Func<Tensor, Tensor, Tensor> function) =>
        Adapt(function, inputs => [function(inputs[0], inputs[1])]);

    private static NativeHandle Adapt(Delegate function, Func<Tensor[], Tensor[]> adapter)
    {
        ArgumentNullException.ThrowIfNull(function);
        return From(adapter);
    }

    [UnmanagedCallersOnly]
    private static int Invoke(void* context, nint* inputs, nuint count, winesap_tensors* results)
    {
        try
        {
            var function = (Func<Tensor[], Tensor[]>)GCHandle.FromIntPtr((nint)context).Target!;
            var arguments = new Tensor[count];
            for (int at = 0; at < arguments.Length; at++) arguments[at] = Tensor.Clone(inputs[at]);
            foreach (Tensor result in function(arguments))
            {
                using var call = Call.Begin();
                Errors.Check(Native.winesap_tensors_append(results, call.Hold(result)));
            }
            return Native.WINESAP_OK;
        }
        catch (Exception error)
        {
            return Errors.Park(error);
        }
    }

    [UnmanagedCallersOnly]
    private static void Release(void* context) => GCHandle.FromIntPtr((nint)context).Free();
}
