"""Which instructions that are not ALU are functions of their operands. Others are left alone."""

import re

from rewrite.dialects.nir.engine.code import Instr

# Values that hold for a whole invocation, and reads of memory that a shader cannot write.
_LOADS = """
    input input_vertex interpolated_input per_vertex_input per_primitive_input kernel_input
    uniform ubo ubo_vec4 push_constant constant constant_base_ptr preamble
    global_constant global_constant_offset global_constant_bounded vulkan_descriptor ssbo_address

    vertex_id vertex_id_zero_base first_vertex base_vertex base_instance instance_id draw_id
    is_indexed_draw view_index layer_id primitive_id invocation_id patch_vertices_in
    tess_coord tess_coord_xy tess_level_inner tess_level_outer

    frag_coord frag_coord_z frag_coord_w pixel_coord point_coord line_coord front_face
    front_face_fsign frag_shading_rate frag_size fully_covered sample_id sample_pos
    sample_pos_from_id sample_pos_or_center sample_mask_in user_clip_plane blend_const_color_rgba
    barycentric_pixel barycentric_centroid barycentric_sample barycentric_model
    barycentric_at_sample barycentric_at_offset viewport_scale viewport_offset

    local_invocation_id local_invocation_index global_invocation_id global_invocation_index
    base_global_invocation_id workgroup_id base_workgroup_id workgroup_index workgroup_size
    num_workgroups global_size work_dim subgroup_id subgroup_size subgroup_invocation num_subgroups
    subgroup_eq_mask subgroup_ge_mask subgroup_gt_mask subgroup_le_mask subgroup_lt_mask

    ray_launch_id ray_launch_size ray_flags ray_t_min ray_world_origin ray_world_direction
    scalar_arg_amd vector_arg_amd user_data_amd
"""
_OTHERS = """
    vulkan_resource_index vulkan_resource_reindex get_ssbo_size get_ubo_size
    deref_buffer_array_length deref_mode_is is_sparse_texels_resident sparse_residency_code_and
    interp_deref_at_centroid interp_deref_at_sample interp_deref_at_offset interp_deref_at_vertex
    inverse_ballot ballot_bitfield_extract ballot_bit_count_reduce ballot_bit_count_inclusive
    ballot_bit_count_exclusive ballot_find_lsb ballot_find_msb mbcnt_amd
"""
REORDERABLE = frozenset(
    [f"load_{name}" for name in _LOADS.split()]
    + _OTHERS.split()
    + [
        f"{image}_{query}"
        for image in ("image", "image_deref", "bindless_image")
        for query in ("size", "samples", "levels", "format", "order", "descriptor_amd")
    ]
)
# These may not move, but one that is dominated by its equal has the same value.
_DERIVATIVE = re.compile(r"dd[xy](_fine|_coarse)?")

_DEREF = re.compile(r"deref_(var|array|struct|cast|ptr_as_array) ")
_TEXTURE = re.compile(
    r"\((?:u?int|float|bool)\d*\)"
    r"(?:tex|tx[bldfs]|txf_ms|tg4|lod|query_levels|texture_samples|samples_identical"
    r"|fragment(?:_mask)?_fetch_amd|(?:sampler_)?descriptor_amd) "
)
_INTRINSIC = re.compile(r"(?:@|intrinsic )(\w+)")
_ACCESS = re.compile(r"\baccess=([\w|-]*)")
_ACCESS_VOLATILE = 1 << 2
_MODES = re.compile(r" \(([a-z_|]+) ")
_READ_ONLY = frozenset({"shader_in", "uniform", "ubo", "constant"})


def is_pure(text: str, operands: list[Instr]) -> bool:
    """Whether an instruction that has a result may be merged with its equal, or removed."""
    intrinsic = _INTRINSIC.match(text)
    if not intrinsic:
        return bool(_DEREF.match(text) or _TEXTURE.match(text))
    name = intrinsic[1]
    access = found[1].split("|") if (found := _ACCESS.search(text)) else []
    if "volatile" in access or any(map(_is_volatile_mask, access)):
        return False
    if "reorderable" in access and "load" in name.split("_"):
        return True
    if name == "load_deref":
        return bool(operands) and _is_read_only(operands[0])
    return name in REORDERABLE or bool(_DERIVATIVE.fullmatch(name))


def _is_volatile_mask(access: str) -> bool:
    """Before 23.3, the qualifiers were printed as one number."""
    return access.isdecimal() and (len(access) > 9 or bool(int(access) & _ACCESS_VOLATILE))


def _is_read_only(deref: Instr) -> bool:
    if not deref.verbatim or not _DEREF.match(deref.verbatim.pieces[0]):
        return False
    modes = _MODES.search(deref.verbatim.pieces[-1])
    return bool(modes and _READ_ONLY.issuperset(modes[1].split("|")))
