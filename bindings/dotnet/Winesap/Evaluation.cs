namespace Winesap;

public static partial class torch
{
    /// <summary>Whole training steps, and passes over a data set.</summary>
    public static unsafe partial class train
    {
        /// <summary>
        /// The mean loss and the accuracy over all samples, in evaluation mode. <c>loss</c> gets the
        /// model's output and the targets. There is an accuracy only if they are integer labels.
        /// </summary>
        public static (double loss, double? accuracy) evaluate(
            Module<Tensor, Tensor> model, Func<Tensor, Tensor, Tensor> loss, Dataset dataset, long batch_size = 256)
        {
            using Layer layer = Layer.Around(model);
            using var call = Call.Begin();
            double mean, accuracy;
            Errors.Check(Native.winesap_train_evaluate(
                call.Hold(layer), call.Own(Callback.From(loss)), call.Hold(dataset), batch_size, &mean, &accuracy));
            return (mean, double.IsNaN(accuracy) ? null : accuracy);
        }

        /// <summary>The model's outputs for all samples, in their order, in evaluation mode.</summary>
        public static Tensor predict(Module<Tensor, Tensor> model, Dataset dataset, long batch_size = 256)
        {
            using Layer layer = Layer.Around(model);
            using var call = Call.Begin();
            nint outputs;
            Errors.Check(Native.winesap_train_predict(call.Hold(layer), call.Hold(dataset), batch_size, &outputs));
            return new Tensor(outputs);
        }
    }
}
