// `intersect` by the device's ray queries. src/render/structures.rs builds what they search.
//
// Hardware is fastest when it is left alone, with every triangle opaque. So that is tried first, and the shader is
// asked about each triangle only for the few rays whose answer that leaves in doubt.

#extension GL_EXT_ray_query : require

layout(set = 1, binding = 1) uniform accelerationStructureEXT structure;

rayQueryEXT hardware;

void begin_query(Ray ray, float t_min, float t_max, uint flags) {
    rayQueryInitializeEXT(hardware, structure, flags, 0xFF, ray.origin, t_min, ray.direction, t_max);
}

bool has_committed() {
    return rayQueryGetIntersectionTypeEXT(hardware, true) != gl_RayQueryCommittedIntersectionNoneEXT;
}

// From the query's figures to ours. The ray is in the triangle's own space.
Crossing crossing_of(uint instance, uint part, uint primitive, float t, vec2 weights, Ray ray, out Triangle triangle) {
    uint index = (INSTANCES ? uint(scene.instances.at[instance].root) : 0) + part * scene.triangles_a_part + primitive;
    triangle = triangle_at(index);
    vec3 ab = triangle.b - triangle.a, ac = triangle.c - triangle.a;
    if (VAST && t * max3(abs(ray.direction)) < DWARFED * max3(max(abs(ab), abs(ac)))) t = distance_to_plane(ray, triangle);
    bool front = dot(cross(ab, ac), ray.direction) < 0.0;
    return Crossing(index, INSTANCES ? instance : NONE, front ? t : t * BEHIND, weights, front);
}

// A macro, because GLSL wants a constant to choose between the committed triangle and the candidate.
#define CROSSING(COMMITTED, triangle) crossing_of(                                                 \
    rayQueryGetIntersectionInstanceCustomIndexEXT(hardware, COMMITTED),                            \
    rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(hardware, COMMITTED),         \
    rayQueryGetIntersectionPrimitiveIndexEXT(hardware, COMMITTED),                                 \
    rayQueryGetIntersectionTEXT(hardware, COMMITTED),                                              \
    rayQueryGetIntersectionBarycentricsEXT(hardware, COMMITTED),                                   \
    Ray(rayQueryGetIntersectionObjectRayOriginEXT(hardware, COMMITTED),                            \
        rayQueryGetIntersectionObjectRayDirectionEXT(hardware, COMMITTED)), triangle)

Hit intersect(Ray ray, float t_max, PlacedTriangle start, Query query) {
    Search search = begin_search(t_max);
    // What a query does with any other ray is undefined, so that gets one of no length.
    bool is_sound = is_finite(ray.origin) && is_finite(ray.direction) && is_finite(vec3(0.25 * t_max, 0, 0));
    ray = Ray(is_sound ? ray.origin : vec3(0), is_sound ? ray.direction : vec3(1));
    t_max = is_sound ? max(t_max, 0.0) : 0.0;
    bool any_will_do = query.purpose == FOR_SHADOW && !shadows_cross_glass();
    uint ending = any_will_do ? gl_RayFlagsTerminateOnFirstHitEXT : 0;

    begin_query(ray, 0.0, t_max, ending | gl_RayFlagsOpaqueEXT);
    while (rayQueryProceedEXT(hardware)) {}
    Triangle triangle;
    Crossing crossing;
    bool has_hit = has_committed();
    if (has_hit) crossing = CROSSING(true, triangle);

    // It is the triangle that the ray left, a hole in a cut-out, or the like. Ask again, and this time judge each.
    if (has_hit && (crossing.t <= 0.0 || !counts(crossing, triangle, start, query))) {
        begin_query(ray, 0.0, t_max, ending | gl_RayFlagsNoOpaqueEXT);
        while (rayQueryProceedEXT(hardware)) {
            crossing = CROSSING(false, triangle);
            if (crossing.t > 0.0 && counts(crossing, triangle, start, query)) rayQueryConfirmIntersectionEXT(hardware);
        }
        has_hit = has_committed();
        if (has_hit) crossing = CROSSING(true, triangle);
    }
    has_hit = has_hit && crossing.t < t_max;
    if (has_hit) take_in(search, crossing, triangle, ray);
    if (!has_hit || (crossing.front && !VOLUMES) || ends_search(query, triangle.material)) return end_search(search);

    // A front face or a twin may lie in the same place. Confirming one would hide the others, so none is confirmed.
    float t = rayQueryGetIntersectionTEXT(hardware, true), reach = 2.0 * (t * (BEHIND - 1.0) + coincidence(ray, t));
    begin_query(ray, max(t - reach, 0.0), t + reach, gl_RayFlagsNoOpaqueEXT);
    while (rayQueryProceedEXT(hardware)) {
        crossing = CROSSING(false, triangle);
        bool is_in_reach = crossing.t > 0.0 && crossing.t < search.t_max;
        if (is_in_reach && counts(crossing, triangle, start, query)) take_in(search, crossing, triangle, ray);
    }
    return end_search(search);
}
