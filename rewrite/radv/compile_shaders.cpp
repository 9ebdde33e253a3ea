// Compiles SPIR-V files through a Vulkan driver, which it opens directly, with no loader.
//
//     compile_shaders DRIVER.so REPEATS FILE.spv...
//
// Each file holds one vertex, fragment or compute shader. For each it prints a line of JSON: the
// least CPU time of the repeats, in nanoseconds, and the driver's statistics for the finished code.
// It stops at the first that fails, with the cause on the last line of standard error, and
// status 1. The status is 3 if the driver did not start.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <dlfcn.h>
#include <time.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "spirv.h"

namespace {

PFN_vkGetInstanceProcAddr get_proc;
VkInstance instance;
VkDevice device;

#define VK(name) ((PFN_vk##name)get_proc(instance, "vk" #name))

[[noreturn]] void fail(const char* what) {
   fprintf(stderr, "%s\n", what);
   exit(device ? 1 : 3);
}

void check(VkResult result, const char* what) {
   if (result != VK_SUCCESS)
      fail(what);
}

// Mesa says only this way why it cannot read a module, and then it crashes.
VkBool32 report(VkDebugReportFlagsEXT, VkDebugReportObjectTypeEXT, uint64_t, size_t, int32_t,
                const char*, const char* message, void*) {
   fprintf(stderr, "%s\n", message);
   return VK_FALSE;
}

void open_device(const char* path) {
   void* library = dlopen(path, RTLD_NOW);
   if (!library)
      fail(dlerror());
   get_proc = (PFN_vkGetInstanceProcAddr)dlsym(library, "vk_icdGetInstanceProcAddr");
   if (!get_proc)
      fail("not a Vulkan driver");

   VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO};
   application.apiVersion = VK_API_VERSION_1_3;
   VkInstanceCreateInfo create = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
   create.pApplicationInfo = &application;
   const char* reports = VK_EXT_DEBUG_REPORT_EXTENSION_NAME;
   create.enabledExtensionCount = 1;
   create.ppEnabledExtensionNames = &reports;
   check(VK(CreateInstance)(&create, nullptr, &instance), "cannot create an instance");
   VkDebugReportCallbackCreateInfoEXT errors = {
      VK_STRUCTURE_TYPE_DEBUG_REPORT_CALLBACK_CREATE_INFO_EXT, nullptr,
      VK_DEBUG_REPORT_ERROR_BIT_EXT, report};
   VkDebugReportCallbackEXT callback;
   VK(CreateDebugReportCallbackEXT)(instance, &errors, nullptr, &callback);

   uint32_t count = 1;
   VkPhysicalDevice gpu;
   if (VK(EnumeratePhysicalDevices)(instance, &count, &gpu) < 0 || !count)
      fail("RADV found no device. The DRM shim must be preloaded, and it works only with a libdrm that "
           "was built for this system's C library, such as the distribution's.");

   VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
   VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT, &statistics};
   VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                           &libraries};
   VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                           &v13};
   VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                           &v12};
   VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
   VK(GetPhysicalDeviceFeatures2)(gpu, &features);
   // Bounds checks would add code that most applications never ask for.
   features.features.robustBufferAccess = v13.robustImageAccess = VK_FALSE;

   const char* extensions[] = {VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
                               VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME,
                               VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME};
   float priority = 1;
   VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
   queue.queueCount = 1;
   queue.pQueuePriorities = &priority;
   VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features};
   info.queueCreateInfoCount = 1;
   info.pQueueCreateInfos = &queue;
   info.enabledExtensionCount = std::size(extensions);
   info.ppEnabledExtensionNames = extensions;
   check(VK(CreateDevice)(gpu, &info, nullptr, &device), "cannot create a device");
}

// What a pipeline needs to know of a SPIR-V module.
struct Shader {
   std::vector<uint32_t> words;
   std::string entry;
   VkShaderStageFlagBits stage = VK_SHADER_STAGE_ALL;
   std::vector<std::map<uint32_t, VkDescriptorSetLayoutBinding>> sets;
   std::vector<VkFormat> targets; // by the location of a fragment shader's output

   explicit Shader(const char* path) {
      std::ifstream file(path, std::ios::binary);
      std::string bytes(std::istreambuf_iterator<char>(file), {});
      words.resize(bytes.size() / 4);
      if (words.size() < 5 || *(uint32_t*)memcpy(words.data(), bytes.data(), words.size() * 4) !=
                                 SpvMagicNumber)
         fail("not a SPIR-V file");
      for (size_t at = 5, length; at < words.size(); at += length) {
         length = words[at] >> 16;
         if (!length || at + length > words.size())
            fail("the SPIR-V is cut short");
         read(&words[at]);
      }
      if (stage == VK_SHADER_STAGE_ALL)
         fail("it holds no vertex, fragment or compute shader");
   }

private:
   std::map<uint32_t, const uint32_t*> declared;
   std::map<uint32_t, uint32_t> set_of, binding_of, location_of;
   std::set<uint32_t> buffer_blocks;

   void read(const uint32_t* op) {
      switch (op[0] & 0xffff) {
      case SpvOpEntryPoint:
         if (stage != VK_SHADER_STAGE_ALL)
            break;
         entry = (const char*)&op[3];
         if (op[1] == SpvExecutionModelGLCompute)
            stage = VK_SHADER_STAGE_COMPUTE_BIT;
         else if (op[1] == SpvExecutionModelFragment)
            stage = VK_SHADER_STAGE_FRAGMENT_BIT;
         else if (op[1] == SpvExecutionModelVertex)
            stage = VK_SHADER_STAGE_VERTEX_BIT;
         break;
      case SpvOpDecorate:
         if (op[2] == SpvDecorationDescriptorSet)
            set_of[op[1]] = op[3];
         else if (op[2] == SpvDecorationBinding)
            binding_of[op[1]] = op[3];
         else if (op[2] == SpvDecorationLocation)
            location_of[op[1]] = op[3];
         else if (op[2] == SpvDecorationBufferBlock)
            buffer_blocks.insert(op[1]);
         break;
      case SpvOpTypeInt:
      case SpvOpTypeFloat:
      case SpvOpTypeVector:
      case SpvOpTypeAccelerationStructureKHR:
      case SpvOpTypeImage:
      case SpvOpTypeSampler:
      case SpvOpTypeSampledImage:
      case SpvOpTypeArray:
      case SpvOpTypeRuntimeArray:
      case SpvOpTypeStruct:
      case SpvOpTypePointer: declared[op[1]] = op; break;
      case SpvOpConstant:
      case SpvOpSpecConstant: declared[op[2]] = op; break;
      case SpvOpVariable:
         if (binding_of.count(op[2]))
            bind(op[2], find(find(op[1])[3]), op[3]);
         else if (stage == VK_SHADER_STAGE_FRAGMENT_BIT && op[3] == SpvStorageClassOutput &&
                  location_of.count(op[2]))
            add_targets(location_of[op[2]], find(find(op[1])[3]));
         break;
      }
   }

   const uint32_t* find(uint32_t id) const {
      auto found = declared.find(id);
      if (found == declared.end())
         fail("it has a resource or an output of a type that is not supported");
      return found->second;
   }

   // Takes the arrays off a type, and returns how many elements they hold. A length that only the
   // application knows counts as one.
   uint32_t elements(const uint32_t*& type) const {
      uint32_t count = 1;
      for (;; type = find(type[2])) {
         if ((type[0] & 0xffff) == SpvOpTypeArray)
            count *= declared.count(type[3]) ? find(type[3])[3] : 1;
         else if ((type[0] & 0xffff) != SpvOpTypeRuntimeArray)
            return count;
      }
   }

   void add_targets(uint32_t location, const uint32_t* type) {
      uint64_t end = uint64_t(location) + elements(type);
      if (end > 8)
         fail("it writes to more than 8 colour targets");
      if ((type[0] & 0xffff) == SpvOpTypeVector)
         type = find(type[2]);
      VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
      if ((type[0] & 0xffff) == SpvOpTypeInt)
         format = type[3] ? VK_FORMAT_R8G8B8A8_SINT : VK_FORMAT_R8G8B8A8_UINT;
      targets.resize(std::max<size_t>(targets.size(), end), VK_FORMAT_UNDEFINED);
      std::fill(targets.begin() + location, targets.begin() + end, format);
   }

   void bind(uint32_t variable, const uint32_t* type, uint32_t storage) {
      uint32_t count = elements(type);
      uint32_t set = set_of[variable], binding = binding_of[variable];
      if (set >= 32)
         fail("it uses more than 32 descriptor sets");
      sets.resize(std::max<size_t>(sets.size(), set + 1));
      sets[set][binding] = {binding, descriptor(type, storage), count, VK_SHADER_STAGE_ALL};
   }

   VkDescriptorType descriptor(const uint32_t* type, uint32_t storage) const {
      switch (type[0] & 0xffff) {
      case SpvOpTypeAccelerationStructureKHR: return VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR;
      case SpvOpTypeSampler: return VK_DESCRIPTOR_TYPE_SAMPLER;
      case SpvOpTypeSampledImage:
         return find(type[2])[3] == SpvDimBuffer
                   ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER
                   : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
      case SpvOpTypeImage:
         if (type[3] == SpvDimSubpassData)
            return VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
         if (type[3] == SpvDimBuffer)
            return type[7] == 2 ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER
                                : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
         return type[7] == 2 ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
      }
      return storage == SpvStorageClassStorageBuffer || buffer_blocks.count(type[1])
                ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
   }
};

VkPipelineLayout make_layout(const Shader& shader) {
   std::vector<VkDescriptorSetLayout> layouts;
   for (const auto& set : shader.sets) {
      std::vector<VkDescriptorSetLayoutBinding> bindings;
      for (const auto& entry : set)
         bindings.push_back(entry.second);
      VkDescriptorSetLayoutCreateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO};
      info.bindingCount = bindings.size();
      info.pBindings = bindings.data();
      check(VK(CreateDescriptorSetLayout)(device, &info, nullptr, &layouts.emplace_back()),
            "cannot create a set layout");
   }
   VkPushConstantRange constants = {VK_SHADER_STAGE_ALL, 0, 256};
   VkPipelineLayoutCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
   info.setLayoutCount = layouts.size();
   info.pSetLayouts = layouts.data();
   info.pushConstantRangeCount = 1;
   info.pPushConstantRanges = &constants;
   VkPipelineLayout layout;
   check(VK(CreatePipelineLayout)(device, &info, nullptr, &layout), "cannot create a layout");
   return layout;
}

VkPipeline compile(const Shader& shader, VkPipelineLayout layout, VkPipelineCreateFlags flags) {
   VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
   module.codeSize = shader.words.size() * 4;
   module.pCode = shader.words.data();
   VkPipelineShaderStageCreateInfo stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                            &module};
   stage.stage = shader.stage;
   stage.pName = shader.entry.c_str();

   VkPipeline pipeline;
   if (shader.stage == VK_SHADER_STAGE_COMPUTE_BIT) {
      VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
      info.flags = flags;
      info.stage = stage;
      info.layout = layout;
      check(VK(CreateComputePipelines)(device, nullptr, 1, &info, nullptr, &pipeline),
            "the driver refused it");
      return pipeline;
   }

   // A vertex or fragment shader compiles alone as a pipeline library. A fragment shader's targets
   // are known, or their conversions would be left to an epilogue.
   VkPipelineRenderingCreateInfo rendering = {VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO};
   rendering.colorAttachmentCount = shader.targets.size();
   rendering.pColorAttachmentFormats = shader.targets.data();
   VkPipelineColorBlendAttachmentState opaque = {};
   opaque.colorWriteMask = 0xf;
   std::vector<VkPipelineColorBlendAttachmentState> attachments(shader.targets.size(), opaque);
   VkPipelineColorBlendStateCreateInfo blend = {
      VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO};
   blend.attachmentCount = attachments.size();
   blend.pAttachments = attachments.data();
   VkPipelineMultisampleStateCreateInfo samples = {
      VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO};
   samples.rasterizationSamples = VK_SAMPLE_COUNT_1_BIT;
   VkGraphicsPipelineLibraryCreateInfoEXT part = {
      VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT, &rendering};
   VkPipelineViewportStateCreateInfo viewport = {
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO};
   VkPipelineRasterizationStateCreateInfo raster = {
      VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO};
   raster.lineWidth = 1;
   const VkDynamicState later[] = {VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT,
                                   VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT};
   VkPipelineDynamicStateCreateInfo dynamic = {VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                               nullptr, 0, std::size(later), later};
   VkPipelineDepthStencilStateCreateInfo depth = {
      VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO};
   VkGraphicsPipelineCreateInfo info = {VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &part};
   info.flags = flags | VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
   info.stageCount = 1;
   info.pStages = &stage;
   if (shader.stage == VK_SHADER_STAGE_VERTEX_BIT) {
      part.flags = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
      info.pViewportState = &viewport;
      info.pRasterizationState = &raster;
      info.pDynamicState = &dynamic;
   } else {
      part.flags = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT |
                   VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
      info.pDepthStencilState = &depth;
      info.pColorBlendState = &blend;
      info.pMultisampleState = &samples;
   }
   info.layout = layout;
   check(VK(CreateGraphicsPipelines)(device, nullptr, 1, &info, nullptr, &pipeline),
         "the driver refused it");
   return pipeline;
}

void print_statistics(VkPipeline pipeline) {
   VkPipelineExecutableInfoKHR info = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                       pipeline};
   uint32_t count = 0;
   VK(GetPipelineExecutableStatisticsKHR)(device, &info, &count, nullptr);
   std::vector<VkPipelineExecutableStatisticKHR> statistics(
      count, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
   check(VK(GetPipelineExecutableStatisticsKHR)(device, &info, &count, statistics.data()),
         "the driver has no statistics");
   for (const auto& statistic : statistics) {
      if (statistic.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
         printf(", \"%s\": %" PRIu64, statistic.name, statistic.value.u64);
   }
}

int64_t cpu_time() {
   timespec now;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
   return now.tv_sec * 1000000000ll + now.tv_nsec;
}

} // namespace

int main(int argc, char** argv) {
   if (argc < 4 || atoi(argv[2]) < 1) {
      fprintf(stderr, "usage: %s DRIVER.so REPEATS FILE.spv...\n", argv[0]);
      return 2;
   }
   open_device(argv[1]);
   for (int arg = 3; arg < argc; arg++) {
      Shader shader(argv[arg]);
      VkPipelineLayout layout = make_layout(shader);
      VkPipeline pipeline = nullptr;
      int64_t least = INT64_MAX;
      for (int left = atoi(argv[2]); left--;) {
         VK(DestroyPipeline)(device, pipeline, nullptr);
         int64_t start = cpu_time();
         pipeline = compile(shader, layout, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
         least = std::min(least, cpu_time() - start);
      }
      printf("{\"ns\": %" PRId64, least);
      print_statistics(pipeline);
      printf("}\n");
      fflush(stdout);
      VK(DestroyPipeline)(device, pipeline, nullptr);
   }
   return 0;
}
