// `intersect` with no ray-tracing hardware: a tree over instances, whose leaves are trees over triangles.

// Two marks, and what src/scene/bvh.rs and wide_nodes.rs allow the trees. A compiler may keep a smaller array in registers,
// and index it by a ladder of branches, which is ten times slower. Mesa's for AMD does so at 64 entries, and NVIDIA's at 81.
const int STACK_SIZE = 129;
const int DONE = int(0x80000000), LEAVE_INSTANCE = DONE + 1;

#ifndef IN_ONE_TURN
#define IN_ONE_TURN
#endif

// Four children and their boxes. A child is a node's index or, if negative, a leaf.
struct Node {
    vec4 x;  // of the centres
    vec4 y;
    vec4 z;
    uvec4 half_xy;  // the upper 16 bits of two floats
    vec4 half_z;
    ivec4 children;
};

layout(set = 1, binding = 1) uniform utextureBuffer node_texels;

uvec4 node_texel(int index) {
    return BY_ADDRESS ? scene.nodes.at[index] : texelFetch(node_texels, index);
}

Node node_at(int index) {
    int first = 6 * index;
    return Node(uintBitsToFloat(node_texel(first)), uintBitsToFloat(node_texel(first + 1)), uintBitsToFloat(node_texel(first + 2)),
                node_texel(first + 3), uintBitsToFloat(node_texel(first + 4)), ivec4(node_texel(first + 5)));
}

// A ray with what the box and triangle tests need of it.
struct PreparedRay {
    vec3 origin;
    vec3 inverse_direction;
    vec3 to_zero;   // a plane is met at its coordinate * inverse_direction + this
    uint axis;      // the direction's largest
    vec3 shear;
};

vec3 rotate_axes(vec3 v, uint axis) {
    return axis == 0 ? v.yzx : axis == 1 ? v.zxy : v;
}

PreparedRay prepare(vec3 origin, vec3 direction) {
    vec3 size = abs(direction);
    // A zero component would give 0 * infinity. One this small changes no hit.
    vec3 inverse_direction = 1.0 / mix(direction, vec3(1e-18 * max3(size)), lessThan(size, vec3(1e-18 * max3(size))));
    uint axis = size.x > max(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
    float along = rotate_axes(inverse_direction, axis).z;
    return PreparedRay(origin, inverse_direction, -origin * inverse_direction, axis, vec3(-along * rotate_axes(direction, axis).xy, along));
}

// A child, and where the ray enters its box. That is FAR for a miss.
struct Branch {
    int child;
    float t;
};

// From a centre and half the size, the nearer and further planes need no sorting. A GPU multiplies faster than it compares.
Branch enter_box(PreparedRay prepared, Node node, int place, float t_max) {
    vec3 half_size = vec3(uintBitsToFloat(uvec2(node.half_xy[place], node.half_xy[place] << 16)), node.half_z[place]);
    vec3 middle = fma(vec3(node.x[place], node.y[place], node.z[place]), prepared.inverse_direction, prepared.to_zero);
    // As integers, positive floats keep their order and negative ones stay below them. Some GPUs compare three of those at once.
    ivec3 near = floatBitsToInt(fma(-half_size, abs(prepared.inverse_direction), middle));
    ivec3 far = floatBitsToInt(fma(half_size, abs(prepared.inverse_direction), middle));
    float enter = intBitsToFloat(max(max(max(near.x, near.y), near.z), 0));
    float leave = intBitsToFloat(min(min(min(far.x, far.y), far.z), floatBitsToInt(t_max)));
    // This allows for the rounding errors that grow with the distance. The boxes were built larger by the others.
    return Branch(node.children[place], enter <= leave * (1.0 + exp2(-20.0)) ? enter : FAR);
}

void put_in_order(inout Branch near, inout Branch far) {
    bool swaps = far.t < near.t;
    Branch nearer = Branch(swaps ? far.child : near.child, min(near.t, far.t));
    far = Branch(swaps ? near.child : far.child, max(near.t, far.t));
    near = nearer;
}

// Into a space in which the ray is the z axis.
vec3 align(PreparedRay prepared, vec3 corner) {
    vec3 relative = rotate_axes(corner - prepared.origin, prepared.axis);
    return vec3(fma(prepared.shear.xy, relative.zz, relative.xy), relative.z);
}

// Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). The side on which the ray passes an edge is
// the sign of a difference of two products. The triangles on both sides of an edge have the same two, so no ray slips
// between them. They are compared and not subtracted, since a compiler may fuse a subtraction with either one.
bool hit_triangle(PreparedRay prepared, Triangle triangle, float t_max, out float t, out vec2 weights, out bool front) {
    vec3 a = align(prepared, triangle.a), b = align(prepared, triangle.b), c = align(prepared, triangle.c);
    vec3 first = vec3(c.x * b.y, a.x * c.y, b.x * a.y), second = vec3(c.y * b.x, a.y * c.x, b.y * a.x);
    bool passes_left = any(greaterThan(first, second)), passes_right = any(lessThan(first, second));
    if (passes_left == passes_right) return false;
    vec3 edges = abs(first - second);
    edges /= edges.x + edges.y + edges.z;
    t = dot(edges, vec3(a.z, b.z, c.z)) * prepared.shear.z;
    weights = edges.yz;
    front = passes_left == (prepared.shear.z >= 0.0);
    if (VAST && abs(t) < DWARFED * max3(abs(vec3(a.z, b.z, c.z) * prepared.shear.z))) {
        t = distance_to_plane(Ray(prepared.origin, 1.0 / prepared.inverse_direction), triangle);
    }
    if (!front) t *= BEHIND;
    return t > 0.0 && t < t_max;
}

// One ray's way through the trees.
struct Walk {
    Ray ray;
    PlacedTriangle start;
    Query query;
    Search search;
    PreparedRay prepared;
    uint instance;
    int next;
    int top;
};

// An invocation has one walk under way at a time.
int stack[STACK_SIZE];

Walk begin_walk(Ray ray, float t_max, PlacedTriangle start, Query query) {
    stack[0] = DONE;
    return Walk(ray, start, query, begin_search(t_max), prepare(ray.origin, ray.direction), NONE, scene.root, 0);
}

void visit_node(inout Walk walk) {
    Node node = node_at(walk.next);
    float t_max = walk.search.t_max;
    Branch a = enter_box(walk.prepared, node, 0, t_max), b = enter_box(walk.prepared, node, 1, t_max);
    Branch c = enter_box(walk.prepared, node, 2, t_max), d = enter_box(walk.prepared, node, 3, t_max);
    put_in_order(a, b);
    put_in_order(c, d);
    put_in_order(a, c);
    put_in_order(b, d);
    put_in_order(b, c);
    if (d.t < FAR) stack[++walk.top] = d.child;
    if (c.t < FAR) stack[++walk.top] = c.child;
    if (b.t < FAR) stack[++walk.top] = b.child;
    walk.next = a.t < FAR ? a.child : stack[walk.top--];
}

void visit_leaf(inout Walk walk) {
    uint first = uint(~walk.next) >> 3, count = (uint(~walk.next) & 7u) + 1;
    if (INSTANCES && walk.next == LEAVE_INSTANCE) {
        walk.prepared = prepare(walk.ray.origin, walk.ray.direction);
        walk.instance = NONE;
    } else if (INSTANCES && walk.instance == NONE) {
        // The direction is not normalised again, so distances stay those of the world.
        mat3x4 to_object = scene.instances.at[first].to_object;
        walk.prepared = prepare(vec4(walk.ray.origin, 1) * to_object, vec4(walk.ray.direction, 0) * to_object);
        walk.instance = first;
        stack[++walk.top] = LEAVE_INSTANCE;
        stack[++walk.top] = scene.instances.at[first].root;
    } else {
        for (uint index = first; index < first + count; index++) {
            Triangle triangle = triangle_at(index);
            Crossing crossing = Crossing(index, walk.instance, 0.0, vec2(0), false);
            if (!hit_triangle(walk.prepared, triangle, walk.search.t_max, crossing.t, crossing.weights, crossing.front)) continue;
            if (!counts(crossing, triangle, walk.start, walk.query)) continue;
            take_in(walk.search, crossing, triangle, walk.ray);
            if (ends_search(walk.query, walk.search.material)) walk.top = 0;
        }
    }
    walk.next = stack[walk.top--];
}

// A few nodes and then a leaf, so that a subgroup's lanes mostly do the same kind of work, and none
// waits long for the others (after Aila and Laine, 2009).
void walk_on(inout Walk walk) {
    IN_ONE_TURN for (int steps = 0; steps < 3; steps++) {
        if (walk.next < 0) break;
        visit_node(walk);
    }
    if (walk.next < 0 && walk.next != DONE) visit_leaf(walk);
}

Hit intersect(Ray ray, float t_max, PlacedTriangle start, Query query) {
    Walk walk = begin_walk(ray, t_max, start, query);
    while (walk.next != DONE) walk_on(walk);
    if (walk.next != DONE) traversal_cut_short = true;
    return end_search(walk.search);
}
