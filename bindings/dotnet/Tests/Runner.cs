// Runs each public static method of each class whose name ends in "Tests".
using System.Reflection;

MethodInfo[] tests =
[
    .. Assembly.GetExecutingAssembly().GetTypes()
        .Where(type => type.Name.EndsWith("Tests"))
        .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static)),
];
int failures = 0;
foreach (MethodInfo test in tests)
{
    try
    {
        using DisposeScope scope = NewDisposeScope();
        test.CreateDelegate<Action>()();
        Console.WriteLine($"passed: {test.Name}");
    }
    catch (Exception error)
    {
        failures++;
        Console.WriteLine($"FAILED: {test.Name}: {error}");
    }
}
Console.WriteLine($"{tests.Length - failures} of {tests.Length} C# tests passed");
return failures == 0 && tests.Length > 0 ? 0 : 1;
