"""Every unit that envcert knows, with its exact definition.

A row is `symbols | words | definition`. A word may take a plural s. The definition is a product of fractions and of
units from this table, with powers; a name in brackets is a base of its own.
"""

# These take the SI prefixes: a symbol takes a prefix's symbol, and a word its word.
PREFIXED = """
m | meter metre | [meter]
s sec | second | [second]
g | gram gramme | [gram]
A | ampere amp | [ampere]
K | kelvin | [kelvin]
mol | mole | [mole]
cd | candela | [candela]
rad | radian | [radian]
sr | steradian | rad^2
Hz | hertz | cycle s^-1
L l ℓ | liter litre | dm^3
N | newton | kg m s^-2
Nm | newton_meter newton_metre | N m
Pa | pascal | N m^-2
bar | bar | 1e5 Pa
Torr torr | torr | 1/760 atm
J | joule | N m
Wh | watt_hour watthour | W h
Ws | watt_second | W s
eV | electron_volt electronvolt | 1.602176634e-19 J
cal | calorie | 4.184 J
W | watt | J s^-1
VA | volt_ampere | W
var | | W
C | coulomb | A s
Ah | ampere_hour | A h
V | volt | W A^-1
ohm Ohm Ω | ohm | V A^-1
S | siemens mho | A V^-1
F | farad | C V^-1
H | henry | Wb A^-1
Wb | weber | V s
T | tesla | Wb m^-2
lm | lumen | cd sr
lx | lux | lm m^-2
Bq | becquerel | count s^-1
Ci | curie | 3.7e10 Bq
Gy | gray | J kg^-1
Sv | sievert | J kg^-1
rem | rem | 0.01 Sv
kat | katal | mol s^-1
M | molar | mol L^-1
Da | dalton | 1.66053906892e-27 kg
P | poise | 0.1 Pa s
St | stokes | cm^2 s^-1
tex | | g km^-1
Oe | oersted | 250 [pi]^-1 A m^-1
ε | strain |
| roentgen röntgen | 2.58e-4 C kg^-1
| darcy | cP cm^2 s^-1 atm^-1
gf | gram_force force_gram pond | g g0
bit | bit | [bit]
B | byte octet | 8 bit
bps Bd | baud | bit s^-1
"""

UNPREFIXED = """
| dimensionless |
% pct | percent | 0.01
‰ | permille | 0.001
ppm | | 1e-6
ppb | | 1e-9
| count | [count]
| cycle | [counted_cycle]
rads | | rad
deg degs ° arcdeg | degree arcdegree angular_degree | 1/180 [pi] rad
arcmin | arcminute arc_minute angular_minute | 1/60 deg
arcsec | arcsecond arc_second angular_second | 1/3600 deg
mas | milliarcsecond | 0.001 arcsec
mdeg | millidegree | 0.001 deg
gon grad | gradian grade | 0.9 deg
sq_deg sqdeg | square_degree | deg^2
rev | turn revolution circle | 360 deg
rpm RPM | revolutions_per_minute | turn min^-1
krpm | | 1000 rpm
rps | revolutions_per_second | turn s^-1
min mins | minute | 60 s
h hr hrs | hour | 60 min
secs | | s
d | day | 24 h
wk | week | 7 d
| fortnight | 14 d
| month | 1/12 yr
yr yrs a | year julian_year | 365.25 d
| common_year | 365 d
| leap_year | 366 d
| gregorian_year | 365.2425 d
| tropical_year | 365.242190402 d
| sidereal_year | 365.256363004 d
| sidereal_day | 0.997269566329084 d
kyr | millennium millennia | 1000 yr
Myr | | 1e6 yr
Gyr | | 1e9 yr
| century centuries | 100 yr
µ μ | micron | um
| fermi | fm
Å | angstrom ångström | 1e-10 m
in | inch inches international_inch | 0.0254 m
thou mil_length | | 0.001 in
uin µin μin | microinch microinches | 1e-6 in
cmil | circular_mil | 1/4 [pi] thou^2
kcmil | | 1000 cmil
ft | foot feet international_foot | 12 in
sft | survey_foot survey_feet | 1200/3937 m
smi | survey_mile us_statute_mile | 5280 sft
kft | kilofoot kilofeet | 1000 ft
yd | yard international_yard | 3 ft
| fathom | 6 ft
| furlong | 660 ft
mi | mile international_mile | 5280 ft
nmi NM | nautical_mile | 1852 m
au | astronomical_unit | 149597870700 m
ly | light_year lightyear | 299792458 m s^-1 yr
pc | parsec | 648000 [pi]^-1 au
kpc | kiloparsec | 1000 pc
Mpc | megaparsec | 1e6 pc
cm_1 | reciprocal_centimeter kayser | cm^-1
ha | hectare | 1e4 m^2
| acre | 43560 ft^2
| acre_foot acre_feet | acre ft
sq_yd | square_yard | yd^2
cu_yd | cubic_yard | yd^3
| barn | 1e-28 m^2
sq_in | square_inch square_inches | in^2
sq_ft | square_foot square_feet | ft^2
sq_mi | square_mile | mi^2
cc | cubic_centimeter | cm^3
cu_in | cubic_inch | in^3
cu_ft | cubic_foot cubic_feet | ft^3
US_gal | US_gallon US_liquid_gallon liquid_gallon | 231 in^3
| US_liquid_quart liquid_quart | 1/4 US_gal
| US_pint liquid_pint | 1/8 US_gal
| US_fluid_ounce US_liquid_ounce | 1/128 US_gal
UK_gal imperial_gal | UK_gallon imperial_gallon | 4.54609 L
imperial_qt | imperial_quart UK_quart | 1/4 UK_gal
imperial_pt | imperial_pint UK_pint | 1/8 UK_gal
imperial_floz | imperial_fluid_ounce UK_fluid_ounce | 1/160 UK_gal
FBM | board_foot board_feet | 144 in^3
| sverdrup | 1e6 m^3 s^-1
oil_bbl | oil_barrel | 42 US_gal
cfm CFM | | ft^3 min^-1
cfs | | ft^3 s^-1
lpm LPM | | L min^-1
slpm slm | standard_liter_per_minute | atm L min^-1
LMH | | L m^-2 h^-1
kt kts kn | knot international_knot knot_international | nmi h^-1
mph MPH | mile_per_hour | mi h^-1
kph KPH kmh | kilometer_per_hour | km h^-1
kps | kilometer_per_second | km s^-1
Gal | galileo | cm s^-2
mGal | | 0.001 Gal
mps | meter_per_second | m s^-1
| meter_per_second_squared | m s^-2
fps | foot_per_second | ft s^-1
fpm | | ft min^-1
c c_0 | speed_of_light | 299792458 m s^-1
g0 g_0 g_n | standard_gravity gravity | 9.80665 m s^-2
t | tonne metric_ton | 1000 kg
Mt | megatonne | 1e6 t
Gt | gigatonne | 1e9 t
mcg | | ug
u amu | unified_atomic_mass_unit | Da
lb lbs lbm | pound avoirdupois_pound | 0.45359237 kg
klb | kilopound | 1000 lb
oz | ounce avoirdupois_ounce | 1/16 lb
| grain | 1/7000 lb
| stone | 14 lb
| carat | 200 mg
| short_ton US_ton | 2000 lb
| long_ton UK_ton | 2240 lb
| slug | lbf s^2 ft^-1
| slinch blob slugette | lbf s^2 in^-1
ozt toz | troy_ounce | 480 grain
den | denier | 1/9 tex
dyn | dyne | 1e-5 N
lbf | pound_force force_pound | lb g0
ozf | ounce_force force_ounce | oz g0
kip klbf | kip | 1000 lbf
Mlbf | | 1e6 lbf
| short_ton_force force_short_ton US_ton_force | 2000 lbf
| long_ton_force force_long_ton UK_ton_force | 2240 lbf
| force_kilogram | kgf
tf t_force force_t | metric_ton_force force_metric_ton | t g0
pdl | poundal | lb ft s^-2
Nmm | | N mm
Ncm | | N cm
ft_lb ftlbf | foot_pound footpound | ft lbf
atm | atmosphere standard_atmosphere | 101325 Pa
at | technical_atmosphere | kgf cm^-2
bara | | bar
psi psia PSI | pound_force_per_square_inch | lbf in^-2
ksi kpsi | kip_per_square_inch | 1000 psi
Mpsi Msi | | 1e6 psi
| reyn | psi s
Ba | barye | 0.1 Pa
psf | | lbf ft^-2
mmHg mm_Hg | millimeter_Hg | 13595.1 kg m^-3 g0 mm
cmHg cm_Hg | | 10 mmHg
mHg m_Hg | meter_Hg | 1000 mmHg
umHg µmHg μmHg | | 0.001 mmHg
inHg in_Hg inHg_0C inHg_32F | inch_Hg inches_Hg inch_Hg_32F | 25.4 mmHg
inHg_60F | inch_Hg_60F | 13556.8 kg m^-3 g0 in
ftHg ft_Hg | foot_Hg | 12 inHg
mmH2O mm_H2O | | 1000 kg m^-3 g0 mm
cmH2O cm_H2O | | 10 mmH2O
mH2O m_H2O | meter_H2O | 1000 mmH2O
inH2O in_H2O | inch_H2O inches_H2O | 25.4 mmH2O
inH2O_4C | inch_H2O_4C | 999.972 kg m^-3 g0 in
inH2O_60F | inch_H2O_60F | 999.001 kg m^-3 g0 in
ftH2O ft_H2O | foot_H2O feet_H2O | 12 inH2O
toe | tonne_of_oil_equivalent | 41.868 GJ
Mtoe | | 1e6 toe
tTNT | ton_TNT | 1e9 cal
cal_th | thermochemical_calorie | cal
cal_15 | fifteen_degree_calorie | 4.1855 J
cal_it | international_calorie international_steam_table_calorie | 4.1868 J
Btu_th | thermochemical_british_thermal_unit | lb degR cal g^-1 K^-1
Btu_it | international_british_thermal_unit | 1055.05585262 J
E_h Eh | hartree | 4.3597447222060e-18 J
Ry | rydberg | 1/2 E_h
| bohr | 5.29177210544e-11 m
| debye | 1/299792458 1e-21 C m
Td | townsend | 1e-21 V m^2
Ly | langley | cal cm^-2
| erg | 1e-7 J
Btu BTU Btu_iso | british_thermal_unit | 1055.056 J
kBtu kBTU | | 1000 Btu
MMBtu | | 1e6 Btu
thm | therm EC_therm | 1e5 Btu
| US_therm | 105480400 J
| quad quadrillion_Btu | 1e15 Btu
hp | horsepower hydraulic_horsepower UK_horsepower | 550 ft lbf s^-1
| electrical_horsepower | 746 W
| boiler_horsepower | 33475 Btu h^-1
| metric_horsepower | 75 kgf m s^-1
| refrigeration_ton ton_of_refrigeration | 12000 Btu h^-1
| gauss | 1e-4 T
Mx | maxwell | 1e-8 Wb
At | ampere_turn | A
| stilb | cd cm^-2
| lambert | [pi]^-1 stilb
| nit | cd m^-2
| molecule particle | 1/602214076000000000000000 mol
U | enzyme_unit | umol min^-1
cps | counts_per_second | count s^-1
px | pixel | [pixel]
ppi PPI DPI | pixels_per_inch dots_per_inch | px in^-1
RIU | refractive_index_unit | [refractive_index_unit]
| absorbance_unit | [absorbance_unit]
KiB | kibibyte | 1024 B
MiB | mebibyte | 1024 KiB
GiB | gibibyte | 1024 MiB
degK °K | degree_Kelvin degreeK | K
degR °R | rankine degree_Rankine degreeR | 5/9 K
degC °C | celsius Celsius degree_Celsius degreeC | K
degF °F | fahrenheit Fahrenheit degree_Fahrenheit degreeF | 5/9 K
delta_degC delta_degreeC | delta_celsius delta_degree_Celsius | K
delta_degF delta_degreeF | delta_fahrenheit delta_degree_Fahrenheit | 5/9 K
dB | decibel | [decibel]
dBA | | [A_weighted_decibel]
dBW | decibelwatt | [decibelwatt]
dBm | decibelmilliwatt | [decibelmilliwatt]
dBu | decibelmicrowatt | [dBu]
Np | neper | [neper]
| decade | [decade]
oct | octave | [octave]
"""

ZEROS = {"degC": "273.15", "degF": "45967/180"}  # in kelvin

# symbols | word | power of ten
PREFIXES = """
a | atto | -18
f | femto | -15
p | pico | -12
n | nano | -9
u µ μ | micro | -6
m | milli | -3
c | centi | -2
d | deci | -1
da | deca deka | 1
h | hecto | 2
k | kilo | 3
M | mega | 6
G | giga | 9
T | tera | 12
P | peta | 15
E | exa | 18
"""

# symbols | words | the readings, each with a way to write it
AMBIGUOUS = """
| mil | 1/1000 inch (thou) or an angle of 1/6400 turn (close to mrad)
mb | | a millibar (mbar) or a millibarn (1e-31 m^2)
Mb Gb kb | | bits (kbit, Mbit, Gbit) or bytes (kB, MB, GB)
PS | | a metric horsepower (metric_horsepower) or a petasiemens (petasiemens)
| ton | 1000 kg (tonne), 2000 lb (short_ton) or 2240 lb (long_ton)
mt MT | | 1000 kg (tonne) or a million of those (megatonne)
gal | gallon | 231 cubic inches (US_gal) or 4.54609 litres (UK_gal)
gpm GPM | | US gallons a minute (US_gal/min) or imperial ones (UK_gal/min)
mpg | | miles a US gallon (mi/US_gal) or an imperial one (mi/UK_gal)
qt pt floz | quart pint fluid_ounce | a part of a US gallon (US_gal) or of an imperial one (UK_gal)
bbl | barrel | 42 US gallons (oil_bbl) or 31.5 (US_gal)
cwt | hundredweight | 100 pounds or 112 (lb)
gr | | a gram (g) or a grain (grain)
G | | standard gravity (g0) or a gauss (gauss)
MBtu MBTU | | a thousand Btu (kBtu) or a million (MMBtu)
ppt | | parts per thousand (permille) or per trillion (ng/kg)
Cal | | a food calorie (kcal) or a calorie (cal)
cp | | a centipoise (cP) or a cup (1/16 US_gal)
AU | | an astronomical unit (au) or a unit of absorbance (absorbance_unit)
hbar | | a hectobar (hectobar) or Planck's constant over 2 pi (J*s)
R | | a degree Rankine (degR) or a roentgen (roentgen)
PA | | a pascal (Pa) or a petaampere (petaampere)
MM | | a millimetre (mm) or a megamolar (megamolar)
psig barg | | a pressure above an atmosphere that is not stated (psi, bar) or an absolute one (psia, bara)
"""
