"""Map the tools, attributes and numbered choices of a .vcproj to MSBuild's names."""

TOOLS = {
    "VCCLCompilerTool": "ClCompile",
    "VCCustomBuildTool": "CustomBuildStep",
    "VCLibrarianTool": "Lib",
    "VCLinkerTool": "Link",
    "VCManifestTool": "Manifest",
    "VCMIDLTool": "Midl",
    "VCPostBuildEventTool": "PostBuildEvent",
    "VCPreBuildEventTool": "PreBuildEvent",
    "VCPreLinkEventTool": "PreLinkEvent",
    "VCResourceCompilerTool": "ResourceCompile",
    "VCBscMakeTool": "Bscmake",
    "VCXDCMakeTool": "Xdcmake",
}

ATTRIBUTES = {
    "CommandLine": "Command",
    "DefaultCharIsUnsigned": "CharIsUnsigned",
    "Description": "Message",
    "EnableFunctionLevelLinking": "FunctionLevelLinking",
    "EnableIntrinsicFunctions": "IntrinsicFunctions",
    "GeneratePreprocessedFile": "PreprocessToFile",
    "IntermediateDirectory": "IntDir",
    "ObjectFile": "ObjectFileName",
    "OpenMP": "OpenMPSupport",
    "OutputDirectory": "OutDir",
    "PrecompiledHeaderThrough": "PrecompiledHeaderFile",
    "UsePrecompiledHeader": "PrecompiledHeader",
    "WarnAsError": "TreatWarningAsError",
}

# By MSBuild's name: the choices in the order of their numbers.
CHOICES = {
    "CompileAs": "Default CompileAsC CompileAsCpp",
    "ConfigurationType": "Makefile Application DynamicLibrary - StaticLibrary - - - - - Utility",
    "EnableEnhancedInstructionSet": "NotSet StreamingSIMDExtensions StreamingSIMDExtensions2",
    "FloatingPointModel": "Precise Strict Fast",
    "Optimization": "Disabled MinSpace MaxSpeed Full Custom",
    "OptimizeReferences": "false false true",
    "StructMemberAlignment": "Default 1Byte 2Bytes 4Bytes 8Bytes 16Bytes",
    "UseOfATL": "false Static Dynamic",
    "UseOfMFC": "false Static Dynamic",
    "WarningLevel": "TurnOffAllWarnings Level1 Level2 Level3 Level4",
    "WholeProgramOptimization": "false true",
}

# The lists, which inherit from the level above, and the characters that separate their entries.
LISTS = {
    "AdditionalDependencies": " ;",
    "AdditionalIncludeDirectories": ";,",
    "AdditionalLibraryDirectories": ";,",
    "ForcedIncludeFiles": ";,",
    "PreprocessorDefinitions": ";,",
    "UndefinePreprocessorDefinitions": ";,",
}

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inl", ".cuh")

ITEM_TYPES = {
    **dict.fromkeys((".c", ".cc", ".cpp", ".cxx"), "ClCompile"),
    **dict.fromkeys(HEADER_SUFFIXES, "ClInclude"),
    ".rc": "ResourceCompile",
}

TARGET_EXTENSIONS = {"DynamicLibrary": ".dll", "StaticLibrary": ".lib"}
