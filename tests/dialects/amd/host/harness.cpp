// Builds the programs that programs.py describes on standard input, runs the generated pass on
// each, and prints it before and after. It stops with status 1 if ACO finds either one invalid.

#include "aco_builder.h"
#include "aco_ir.h"

#include <iostream>
#include <map>
#include <sstream>
#include <string>

namespace aco {
bool under_test(Program* program);
}

using namespace aco;

namespace {

const std::map<unsigned, amd_gfx_level> levels = {{80, GFX8},     {90, GFX9},   {101, GFX10},
                                                  {103, GFX10_3}, {110, GFX11}, {115, GFX11_5},
                                                  {120, GFX12}};

class Reader {
public:
   Program program;

   explicit Reader(std::istream& header) {
      unsigned gfx, wave, mode;
      header >> gfx >> wave >> mode;
      aco_compiler_options options = {};
      options.gfx_level = levels.at(gfx);
      options.family = CHIP_VEGA10; // only ACO's later stages look at it
      options.compiler_info = &device;
      device.has_fast_fma32 = true;
      device.has_fma_mix = gfx >= 100;
      device.has_mad32 = gfx < 103;
      device.wave64_vgpr_alloc_granularity = 4;
      aco_shader_info info = {};
      info.wave_size = wave;
      init_program(&program, compute_cs, &info, &options, &config);
      program.debug.func = nullptr;
      start_block(mode);
   }

   void start_block(unsigned mode, unsigned loop = 0) {
      if (!program.blocks.empty()) {
         bld.pseudo(aco_opcode::p_logical_end);
         bld.branch(aco_opcode::p_branch);
      }
      program.next_fp_mode.val = mode;
      Block* block = program.create_and_insert_block();
      block->kind = block_kind_top_level | block_kind_uniform;
      block->kind |= (loop & 1 ? block_kind_loop_header : 0) | (loop & 2 ? block_kind_loop_exit : 0);
      bld = Builder(&program, block);
      if (unsigned index = block->index) {
         block->linear_preds.push_back(index - 1);
         block->logical_preds.push_back(index - 1);
         program.blocks[index - 1].linear_succs.push_back(index);
         program.blocks[index - 1].logical_succs.push_back(index);
         bld.pseudo(aco_opcode::p_logical_start);
      }
   }

   void add(const std::string& name, std::istream& line) {
      std::map<std::string, unsigned> set;
      std::vector<Definition> definitions;
      std::vector<Operand> operands;
      for (std::string word; line >> word;) {
         size_t equals = word.find('=');
         std::string key = word.substr(0, equals), value = word.substr(equals + 1);
         std::replace(value.begin(), value.end(), ',', ' ');
         std::istringstream fields(value);
         if (key == "def")
            definitions.push_back(definition(fields));
         else if (key == "use")
            operands.push_back(operand(fields));
         else
            fields >> set[key];
      }

      aco_opcode opcode = find_opcode(name);
      Format format = instr_info.format[(int)opcode];
      format = set["vop3"] ? asVOP3(format) : set["sdwa"] ? asSDWA(format) : format;
      unsigned control = set["control"];
      if (set["dpp"])
         format = Format(unsigned(format) | unsigned(control >> 24 & 1 ? Format::DPP8 : Format::DPP16));
      Instruction* instr = create_instruction(opcode, format, operands.size(), definitions.size());
      std::copy(operands.begin(), operands.end(), instr->operands.begin());
      std::copy(definitions.begin(), definitions.end(), instr->definitions.begin());
      if (instr->isVALU()) {
         VALU_instruction& valu = instr->valu();
         valu.neg = set["neg"];
         valu.abs = set["abs"];
         valu.opsel = set["opsel"];
         valu.opsel_lo = set["opsel_lo"];
         valu.opsel_hi = set["opsel_hi"];
         valu.omod = set["omod"];
         valu.clamp = set["clamp"];
      }
      if (instr->isSDWA()) {
         instr->sdwa().sel[0] = SubdwordSel::sdwa_sel(set["sel0"]);
         instr->sdwa().sel[1] = SubdwordSel::sdwa_sel(set["sel1"]);
         instr->sdwa().dst_sel = SubdwordSel::sdwa_sel(set["dst_sel"]);
      }
      if (instr->isDPP16()) {
         instr->dpp16().dpp_ctrl = control & 0x1ff;
         instr->dpp16().row_mask = instr->dpp16().bank_mask = 0xf;
         instr->dpp16().bound_ctrl = !set["unbound"];
         instr->dpp16().fetch_inactive = control >> 25;
      } else if (instr->isDPP8()) {
         instr->dpp8().lane_sel = control & 0xffffff;
         instr->dpp8().fetch_inactive = control >> 25;
      } else if (instr->isMUBUF()) {
         instr->mubuf().offset = set["offset"];
         instr->mubuf().offen = !instr->operands[1].isUndefined() && !set["idxen"];
         instr->mubuf().idxen = set["idxen"];
      } else if (instr->isDS()) {
         instr->ds().offset0 = set["offset"];
      } else if (instr->isScratch()) {
         instr->scratch().offset = set["offset"];
      }
      bld.insert(instr);
      if (opcode == aco_opcode::p_startpgm)
         bld.pseudo(aco_opcode::p_logical_start);
   }

   void finish() {
      bld.pseudo(aco_opcode::p_logical_end);
      bld.sopp(aco_opcode::s_endpgm);
      dominator_tree(&program);
   }

private:
   ac_compiler_info device = {};
   ac_shader_config config = {};
   Builder bld{nullptr};
   std::map<unsigned, Temp> temps;

   static aco_opcode find_opcode(const std::string& name) {
      static std::map<std::string, aco_opcode> opcodes;
      for (int i = opcodes.size(); i < (int)aco_opcode::num_opcodes; i++)
         opcodes[instr_info.name[i]] = aco_opcode(i);
      return opcodes.at(name);
   }

   // NUMBER CLASS REGISTER FLAGS. The number is 0 for no temporary, and the register -1 for none.
   Definition definition(std::istream& fields) {
      unsigned number, rc, flags;
      int reg;
      fields >> number >> rc >> reg >> flags;
      if (!number)
         return Definition(PhysReg(reg), RegClass::RC(rc));
      Definition def(temps[number] = bld.tmp(RegClass::RC(rc)));
      if (reg >= 0)
         def.setPrecolored(PhysReg(reg));
      def.setNoContract(flags & 1);
      def.setNoReassoc(flags & 1); // ACO's text cannot tell these two apart
      def.setSZPreserve(flags & 2);
      def.setInfPreserve(flags & 4);
      def.setNaNPreserve(flags & 8);
      def.setNUW(flags & 16);
      return def;
   }

   // `const BYTES VALUE`, `exec`, `undef CLASS`, or `temp NUMBER REGISTER RANGE`.
   Operand operand(std::istream& fields) {
      std::string kind;
      uint64_t first, second;
      int reg;
      fields >> kind;
      if (kind == "exec")
         return Operand(exec, program.lane_mask);
      if (kind == "undef") {
         fields >> first;
         return Operand(RegClass(RegClass::RC(first)));
      }
      if (kind == "const") {
         fields >> first >> second;
         return Operand::get_const(program.gfx_level, second, first);
      }
      fields >> first >> reg >> second;
      Operand op(temps.at(first));
      if (reg >= 0)
         op.setPrecolored(PhysReg(reg));
      op.set16bit(second == 16);
      op.set24bit(second == 24);
      return op;
   }
};

void show(Program* program, const char* title) {
   printf("=== %s\n", title);
   aco_print_program(program, stdout);
   fflush(stdout);
   if (!validate_ir(program)) {
      fprintf(stderr, "The last program is not valid %s the pass.\n", title);
      exit(1);
   }
}

// ACO's own facts about each opcode, a line each, for the test of our opcode data.
void print_tables() {
   std::map<Format, std::string> formats = {
      {Format::VOP1, "vop1"},   {Format::VOP2, "vop2"}, {Format::VOPC, "vopc"},
      {Format::VOP3, "vop3"},   {Format::SOP1, "sop1"}, {Format::SOP2, "sop2"},
      {Format::VOP3P, "vop3p"}, {Format::SOPC, "sopc"}};
   for (int i = 0; i < (int)aco_opcode::num_opcodes; i++) {
      aco_opcode opcode = aco_opcode(i), swapped = get_swapped_opcode(opcode, 0, 1);
      const aco_alu_opcode_info& info = instr_info.alu_opcode_infos[i];
      printf("{\"name\": \"%s\", \"format\": \"%s\"", instr_info.name[i],
             formats[instr_info.format[i]].c_str());
      printf(", \"input_modifiers\": %u, \"output_modifiers\": %u", info.input_modifiers,
             info.output_modifiers);
      printf(", \"swapped\": \"%s\", \"operands\": [",
             swapped == aco_opcode::num_opcodes ? "" : instr_info.name[(int)swapped]);
      for (unsigned j = 0; j < info.num_operands; j++)
         printf("%s%u", j ? ", " : "", info.op_types[j].bit_size * info.op_types[j].num_components);
      printf("], \"definitions\": [");
      for (unsigned j = 0; j < info.num_defs; j++)
         printf("%s%u", j ? ", " : "",
                info.def_types[j].bit_size * info.def_types[j].num_components);
      printf("], \"generations\": {");
      for (auto [gfx, level] : levels) {
         const int16_t* codes = level >= GFX12   ? instr_info.opcode_gfx12
                                : level >= GFX11 ? instr_info.opcode_gfx11
                                : level >= GFX10 ? instr_info.opcode_gfx10
                                                 : instr_info.opcode_gfx9;
         unsigned opsel = 0;
         for (unsigned j = 0; j < info.num_operands; j++)
            opsel |= can_use_opsel(level, opcode, j) << j;
         printf("%s\"%u\": {\"exists\": %d, \"opsel\": %u}", level > GFX8 ? ", " : "", gfx,
                codes[i] >= 0, opsel);
      }
      printf("}}\n");
   }
}

} // namespace

int main(int argc, char** argv) {
   if (argc > 1 && std::string(argv[1]) == "tables") {
      print_tables();
      return 0;
   }
   std::unique_ptr<Reader> reader;
   for (std::string text, word; std::getline(std::cin, text);) {
      std::istringstream line(text);
      line >> word;
      if (word == "program") {
         reader = std::make_unique<Reader>(line);
      } else if (word == "block") {
         unsigned mode, loop;
         line >> mode >> loop;
         reader->start_block(mode, loop);
      } else if (word == "end") {
         reader->finish();
         value_numbering(&reader->program); // as in ACO, it marks each instruction's exec mask
         show(&reader->program, "before");
         printf("=== trace\n");
         fflush(stdout);
         bool changed = under_test(&reader->program);
         show(&reader->program, "after");
         printf("=== changed\n%d\n", changed);
      } else {
         reader->add(word, line);
      }
   }
   return 0;
}
