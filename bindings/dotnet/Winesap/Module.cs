using System.Reflection;

namespace Winesap;

/// <summary>A tree of named parameters, buffers and other modules, which it disposes of with itself.</summary>
public abstract unsafe partial class Module : NativeObject
{
    // By reference, as a field may hold what has already been registered by hand.
    private readonly HashSet<NativeObject> parts = [];
    private readonly string? name;

    /// <summary>An empty module. A derived class ends its constructor with <see cref="RegisterComponents"/>.</summary>
    protected Module(string name) : this(MakeEmpty()) => this.name = name;

    private protected Module(nint pointer) : base(pointer, &Native.winesap_module_free) { }

    /// <summary>The name that the constructor was given, or else that of the class.</summary>
    public string GetName() => name ?? GetType().Name;

    /// <summary>The parameter with a dotted name such as "0.weight", if there is one.</summary>
    public Parameter? get_parameter(string name)
    {
        Parameter? found = null;
        foreach (var (candidate, parameter) in named_parameters())
        {
            if (candidate == name) found = parameter;
            else parameter.Dispose();
        }
        return found;
    }

    /// <summary>Adds a parameter, and gives it back. A name must be new, not empty, and free of dots.</summary>
    public Parameter register_parameter(string name, Parameter parameter) =>
        Register(name, parameter, &Native.winesap_module_register_parameter);

    /// <summary>Adds state that is saved and not trained, such as a running mean.</summary>
    public Parameter register_buffer(string name, Tensor initial) =>
        Register(name, new Parameter(initial), &Native.winesap_module_register_buffer);

    /// <summary>Adds a module, and gives it back. Its parameters and buffers then count as this one's.</summary>
    public T register_module<T>(string name, T module) where T : Module =>
        Register(name, module, &Native.winesap_module_register_module);

    /// <summary>Registers each field that holds a module or a parameter, under the field's name.</summary>
    protected void RegisterComponents()
    {
        foreach (FieldInfo field in Fields(GetType()))
        {
            if (field.GetValue(this) is not NativeObject part || parts.Contains(part)) continue;
            // The field of an automatic property is named "<name>k__BackingField".
            string fieldName = field.Name.TrimStart('<').Split('>')[0];
            if (part is Module module) register_module(fieldName, module);
            if (part is Parameter parameter) register_parameter(fieldName, parameter);
        }
    }

    /// <inheritdoc/>
    protected override void Dispose(bool disposing)
    {
        foreach (NativeObject part in parts) part.Dispose();
        base.Dispose(disposing);
    }

    private T Register<T>(string name, T part, delegate*<nint, byte*, nint, int> register)
        where T : NativeObject
    {
        using var call = Call.Begin();
        Errors.Check(register(call.Hold(this), call.Copy(name), call.Hold(part)));
        lock (parts) parts.Add(part);
        return part;
    }

    // In the order of their declaration, which decides the order of an optimizer's state.
    private static IEnumerable<FieldInfo> Fields(Type type)
    {
        if (type == typeof(Module)) return [];
        const BindingFlags Own =
            BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;
        return Fields(type.BaseType!).Concat(type.GetFields(Own).OrderBy(field => field.MetadataToken));
    }

    private static nint MakeEmpty()
    {
        nint made;
        Errors.Check(Native.winesap_nn_module(&made));
        return made;
    }
}

/// <summary>A module with one input.</summary>
public abstract class Module<T, TResult> : Module
{
    /// <inheritdoc cref="Module(string)"/>
    protected Module(string name) : base(name) { }

    private protected Module(nint pointer) : base(pointer) { }

    /// <summary>What the module computes.</summary>
    public abstract TResult forward(T input);

    /// <summary>The same as <see cref="forward"/>.</summary>
    public TResult call(T input) => forward(input);
}

/// <summary>A module with two inputs.</summary>
public abstract class Module<T1, T2, TResult>(string name) : Module(name)
{
    /// <summary>What the module computes.</summary>
    public abstract TResult forward(T1 first, T2 second);

    /// <summary>The same as <see cref="forward"/>.</summary>
    public TResult call(T1 first, T2 second) => forward(first, second);
}
