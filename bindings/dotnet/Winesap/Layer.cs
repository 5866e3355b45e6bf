namespace Winesap;

/// <summary>One of the library's own layers, such as a Linear or a Conv2d.</summary>
public sealed unsafe class Layer : Module<Tensor, Tensor>
{
    internal Layer(nint pointer) : base(pointer) { }

    /// <summary>The parameter of that name, if the layer has one.</summary>
    public Parameter? weight => get_parameter("weight");

    /// <summary>The parameter of that name, if the layer has one.</summary>
    public Parameter? bias => get_parameter("bias");

    /// <inheritdoc/>
    public override Tensor forward(Tensor input)
    {
        using var call = Call.Begin();
        nint output;
        Errors.Check(Native.winesap_layer_forward(call.Hold(this), call.Hold(input), &output));
        return new Tensor(output);
    }

    /// <summary>
    /// Lets native code call a model. The model itself must not keep the result: the native layer
    /// holds the model, so neither would ever be collected.
    /// </summary>
    internal static Layer Around(Module<Tensor, Tensor> model)
    {
        using var call = Call.Begin();
        nint made;
        Errors.Check(Native.winesap_nn_custom_layer(
            call.Hold(model), call.Own(Callback.From(new Func<Tensor, Tensor>(model.forward))), &made));
        return new Layer(made);
    }
}
