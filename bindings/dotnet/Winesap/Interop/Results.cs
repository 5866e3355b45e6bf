using System.Runtime.InteropServices;

namespace Winesap;

/// <summary>Takes over what the C ABI gives to its caller.</summary>
internal static unsafe class Results
{
    internal static string Read(byte* text) => Marshal.PtrToStringUTF8((nint)text) ?? "";

    internal static string Take(byte* text)
    {
        string copy = Read(text);
        Native.winesap_text_free(text);
        return copy;
    }

    internal static string[] Take(winesap_texts list)
    {
        var texts = new string[list.count];
        for (int at = 0; at < texts.Length; at++) texts[at] = Read(list.items[at]);
        Native.winesap_texts_free(&list);
        return texts;
    }

    internal static Tensor[] Take(winesap_tensors list)
    {
        Tensor[] tensors = TakeItems(list.items, list.count, pointer => new Tensor(pointer));
        Native.winesap_tensors_free(&list);
        return tensors;
    }

    internal static Parameter[] Take(winesap_variables list)
    {
        Parameter[] variables = TakeItems(list.items, list.count, pointer => new Parameter(pointer));
        Native.winesap_variables_free(&list);
        return variables;
    }

    internal static Dictionary<string, Tensor> Take(winesap_texts names, winesap_tensors values) =>
        Take(names).Zip(Take(values)).ToDictionary();

    internal static (string, Parameter)[] Take(winesap_texts names, winesap_variables values) =>
        [.. Take(names).Zip(Take(values))];

    private static T[] TakeItems<T>(nint* items, nuint count, Func<nint, T> wrap)
    {
        var taken = new T[count];
        for (int at = 0; at < taken.Length; at++)
        {
            taken[at] = wrap(items[at]);
            items[at] = 0;
        }
        return taken;
    }
}
