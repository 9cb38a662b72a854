"""One small network, in the manner of each program that writes a format."""

# P(alarm | smoke, heat), with heat running fastest. No two rows are alike.
ALARM = [[0.99, 0.01], [0.9, 0.1], [0.7, 0.3], [0.8, 0.2], [0.25, 0.75], [0.05, 0.95]]

JAVABAYES = """\
// Réseau d'incendie
network "Fire" { //3 variables and 3 probability distributions
    property "author = someone; with } in it" ;
}
variable  "smoke" { //2 values
    type discrete[2] {  "yes"  "no" };
    property "position = (218, 195)" ;
}
Free text may stand between blocks, "variables" and all; 1/2 of it is ignored.
variable  "heat" {
    property weight = None ;
    type discrete[3] {  "very high"  "mid"  "low" };
}
variable  "alarm" { type discrete[2] {  "on"  "quiet" }; }
probability (  "alarm"  "smoke"  "heat" ) { /* 3 variables
    and 12 values */
    table 0.99 0.9 0.7 0.8 0.25 0.05 // on
          0.01 0.1 0.3 0.2 0.75 0.95 ;
}
probability (  "smoke" ) { table 0.1 0.9 ; }
probability (  "heat" ) { table 0.33 0.33 0.33 ; }
"""

BNLEARN = """\
network unknown {
}
variable smoke {
  type discrete [ 2 ] { yes, no };
}
variable heat {
  type discrete [ 3 ] { very high, mid, low };
}
variable alarm {
  type discrete [ 2 ] { on, quiet };
}
probability ( smoke ) {
  table 1e-01, 0.9;
}
probability ( heat ) {
  default 0.3333333, 0.3333333, 0.3333333;
}
probability ( alarm | smoke, heat ) {
  (no, very high) 0.8, 0.2;
  (yes, very high) 0.99, 0.01;
  default .05, .95;
  (yes, mid) 0.9, 0.1;
  (no, mid) 0.25, 0.75;
  (yes, low) 0.7, 0.3;
}
"""

XMLBIF = """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- Réseau d'incendie -->
<!DOCTYPE BIF [
  <!ELEMENT BIF ( NETWORK )*>
  <!ATTLIST VARIABLE TYPE (nature|decision|utility) "nature">
]>
<BIF VERSION="0.3" xmlns="urn:example">
<NETWORK>
<NAME>Fire</NAME>
<VARIABLE TYPE="nature">
  <NAME>smoke</NAME> <OUTCOME>yes</OUTCOME> <OUTCOME>no</OUTCOME>
  <PROPERTY>no equals sign</PROPERTY>
</VARIABLE>
<VARIABLE>
  <NAME> heat </NAME>
  <OUTCOME>very high</OUTCOME> <OUTCOME>mid</OUTCOME> <OUTCOME>low</OUTCOME>
</VARIABLE>
<variable><name>alarm</name><outcome>on</outcome><outcome>quiet</outcome></variable>
<DEFINITION><FOR>smoke</FOR><TABLE>0.1 0.9</TABLE></DEFINITION>
<DEFINITION><FOR>heat</FOR><TABLE>0.333 0.333 0.333</TABLE></DEFINITION>
<DEFINITION>
  <FOR>alarm</FOR> <GIVEN>smoke</GIVEN> <GIVEN>heat</GIVEN>
  <TABLE>0.99 0.01 0.9 0.1 0.7 0.3 <!-- no smoke -->
         0.8 0.2 0.25 0.75 0.05 0.95</TABLE>
</DEFINITION>
</NETWORK>
</BIF>
"""

HUGIN = """\
% Réseau d'incendie
net
{
    node_size = (80 40);
    HR_Desc = "Réseau: 100% \\"sure\\"; {node x}";
}

discrete node smoke
{
    label = "";
    position = (147 -256);
    states = ("yes" "no");
}
node heat { states = ("very high" % the worst
    "mid" "low"); }
node alarm { states = (on quiet ); HR_State_0 = ""; }

potential (smoke |) { data = ( 0.1 0.9 ); experience = ( 10 ); }
potential (heat) { data = ( 1 1 1 ); }
potential (alarm | smoke heat)
{
    model_nodes = ();
    model_data = ( if (smoke == "yes", Distribution (1, 0), heat != "low") );
    data = ((( 0.99 0.01 )\t%  smoke=yes  heat=very high
             ( 0.9 0.1 )
             ( 0.7 0.3 ))
            (( 0.8 0.2 )
             ( 0.25 0.75 )
             ( 5E-2 0.95 )));
}
"""

GENIE = """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- Réseau d'incendie -->
<smile version="1.0" id="Fire" numsamples="1000">
  <properties><property id="owner">someone</property></properties>
  <nodes>
    <cpt id="smoke" diagtype="target">
      <state id="yes" fault="true" /><state id="no" />
      <probabilities>0.1 0.9</probabilities>
      <property id="source">a guess</property>
    </cpt>
    <noisymax id="heat">
      <state id="very high" /><state id="mid" /><state id="low" />
      <parameters>0.3333 0.3333 0.3333</parameters>
    </noisymax>
    <cpt id="alarm">
      <state id="on" /><state id="quiet" />
      <parents>smoke heat</parents>
      <probabilities>0.99 0.01 0.9 0.1 0.7 0.3
        0.8 0.2 0.25 0.75 0.05 0.95</probabilities>
    </cpt>
  </nodes>
  <extensions>
    <genie version="1.0" app="GeNIe 2.4" name="Fire">
      <node id="alarm"><name>Alarm</name><position>1 2 3 4</position></node>
      <submodel id="Causes">
        <node id="smoke"><name>Fumée</name></node>
        <submodel id="Inner"><node id="heat"><name>Heat</name></node></submodel>
      </submodel>
    </genie>
  </extensions>
</smile>
"""

SAMPLES = {
    "javabayes.bif": JAVABAYES,
    "bnlearn.bif": BNLEARN,
    "fire.xmlbif": XMLBIF,
    "hugin.net": HUGIN,
    "genie.xdsl": GENIE,
}
