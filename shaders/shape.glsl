// What reproject.comp needs to know of the surface in a pixel's centre. It fits in one texel.

// The depth where nothing is seen, as Blender has it.
const float NO_DEPTH = 1e10;

struct Shape {
    vec3 normal;
    float depth;         // along the camera's axis
    float steady_angle;  // in radians: about how far the view can turn before the surface looks different
    bool glows;
};

const Shape NO_SHAPE = Shape(vec3(0, 1, 0), NO_DEPTH, 1.0, false);

vec4 pack_shape(Shape shape) {
    return vec4(shape.normal * shape.steady_angle, shape.glows ? -shape.depth : shape.depth);
}

Shape unpack_shape(vec4 texel) {
    return Shape(normalize(texel.xyz), abs(texel.w), length(texel.xyz), texel.w < 0.0);
}
